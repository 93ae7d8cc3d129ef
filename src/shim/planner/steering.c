#include "shim/planner/steering.h"

#include "common/hashfn.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"

#include "shim/base/jit.h"
#include "shim/base/scope.h"
#include "shim/base/timescale.h"
#include "shim/plan/indexes.h"
#include "shim/planner/cursor_needs.h"
#include "shim/planner/page.h"
#include "shim/planner/statistics_version.h"
#include "shim/planner/steered.h"
#include "shim/rewrite/rewrites.h"
#include "shim/statement/scans.h"

static Steering *active;

static bool is_coming_back;
static planner_hook_type our_planner;
static planner_hook_type next_planner;
static set_rel_pathlist_hook_type next_rel_hook;
static set_join_pathlist_hook_type next_join_hook;
static create_upper_paths_hook_type next_upper_hook;

static pg_attribute_hot PlannedStmt *on_plan(Query *query, const char *source, int cursor_options,
                                             ParamListInfo params) {
    const planner_hook_type planner = is_coming_back ? next_planner : our_planner;

    is_coming_back = false;
    return planner(query, source, cursor_options, params);
}

/* A hook that comes before ours may have left the query half prepared. Without TimescaleDB's, its
 * hypertables would be planned as empty. */
static PlannedStmt *plan_through_all_hooks(Query *query, const char *source, int cursor_options,
                                           ParamListInfo params) {
    is_coming_back = true;
    return planner_hook(query, source, cursor_options, params);
}

/* ChunkAppend bounds its chunks' sorts by itself, and a page is read one row past its edge. */
static void look_past_page(PlannerInfo *root, const RelOptInfo *rel, Oid table) {
    if (root->limit_tuples <= 0 || !IS_OTHER_REL(rel) ||
        list_member_ptr(active->paged_levels, root) || !OidIsValid(timescale_hypertable_of(table)))
        return;
    root->limit_tuples++;
    active->paged_levels = lappend(active->paged_levels, root);
}

static pg_attribute_hot void on_rel_paths(PlannerInfo *root, RelOptInfo *rel, Index rti,
                                          RangeTblEntry *rte) {
    if (active != NULL && rte->rtekind == RTE_RELATION && !rte->inh) {
        const MarginRecipe *recipe = active->planning->recipe;
        ListCell *cell;

        statement_meet((Statement *)active->statement, rte);
        active->planning->statistics += statistics_version(rel, rte->relid);
        foreach (cell, rel->indexlist) {
            const IndexOptInfo *index = lfirst(cell);

            active->planning->schema += murmurhash32(index->indexoid);
            active->planning->offers_inexact |= !access_method_is_exact(index->relam);
            active->planning->offers_hypothetical |= index->hypothetical;
        }
        if (recipe != NULL && (recipe->rule_count > 0 || active->planning->enforced != NULL))
            steer_scan(active, root, rel, rte);
        if (recipe != NULL)
            look_past_page(root, rel, rte->relid);
        if (active->planning->wants_facts)
            note_scan_facts(active, rel, rte->relid);
    }
    if (next_rel_hook != NULL)
        next_rel_hook(root, rel, rti, rte);
}

static void on_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
                          JoinType type, JoinPathExtraData *extra) {
    const bool steered = active != NULL && steer_join(active, root, rel, outer, inner, type, extra);

    if (!steered && next_join_hook != NULL)
        next_join_hook(root, rel, outer, inner, type, extra);
}

static pg_attribute_hot void on_upper_paths(PlannerInfo *root, UpperRelationKind stage,
                                            RelOptInfo *input, RelOptInfo *output, void *extra) {
    if (next_upper_hook != NULL)
        next_upper_hook(root, stage, input, output, extra);
    if (active != NULL && active->planning->recipe != NULL && stage == UPPERREL_FINAL)
        active->has_pages |= page_prepare(root, output);
}

static bool forbids_anything(const Steering *steering) {
    const MarginRecipe *recipe = steering->planning->recipe;

    return steering->forbidden != 0 || (recipe != NULL && recipe->rule_count != 0);
}

static PlannerOptions options_now(int cursor_options) {
    return (PlannerOptions){cursor_options, join_collapse_limit, from_collapse_limit,
                            geqo_threshold};
}

static void set_options(const PlannerOptions *options) {
    join_collapse_limit = options->join_collapse_limit;
    from_collapse_limit = options->from_collapse_limit;
    geqo_threshold = options->geqo_threshold;
}

typedef struct Request {
    planner_hook_type planner;
    Query *query;
    const char *source;
    PlannerOptions options;
    ParamListInfo params;
} Request;

static PlannedStmt *plan_as(Steering *steering, uint32 forbidden, const Request *request) {
    Steering *outer = active;
    uint32 outer_forbidden = families_forbidden();
    const PlannerOptions outer_options = options_now(0);
    const Cost outer_cost = disable_cost;
    PlannedStmt *stmt;

    disable_cost =
        steering != NULL && forbids_anything(steering) ? FORBIDDEN_COST : STOCK_DISABLE_COST;
    active = steering;
    scope.steering = active != NULL;
    families_forbid(forbidden);
    set_options(&request->options);
    PG_TRY();
    {
        stmt = request->planner(request->query, request->source, request->options.cursor_options,
                                request->params);
    }
    PG_FINALLY();
    {
        is_coming_back = false;
        active = outer;
        scope.steering = active != NULL;
        families_forbid(outer_forbidden);
        set_options(&outer_options);
        disable_cost = outer_cost;
    }
    PG_END_TRY();
    return stmt;
}

void steering_plan(const Statement *statement, Query *query, ParamListInfo params,
                   Planning *planning) {
    const MarginRecipe *recipe = planning->recipe;
    const uint32 families =
        (recipe != NULL ? recipe->families : 0) |
        (planning->enforced != NULL ? margin_outline_lacks(planning->enforced) : 0);
    Steering steering = {statement, planning, families_forbidden(), families,
                         planning->enforced != NULL};
    Request request = {planning->is_hooks_query ? next_planner : plan_through_all_hooks, query,
                       statement->source, options_now(statement->cursor_options), params};

    for (uint32 i = 0; recipe != NULL && i < recipe->rule_count; i++)
        steering.has_join_rules |= recipe->rules[i].kind >= MARGIN_FORBID_NESTED_LOOP;
    if ((families & FAMILY(ONE_WAY)) != 0)
        request.options.cursor_options |= CURSOR_OPT_SCROLL;

    /* WHERE CURRENT OF then looks for the table's one scan, and each branch would have its own. */
    const bool needs_one_scan =
        (families & FAMILY(LOST_PLACE)) != 0 && !cursor_carry_row_place(query);
    const uint32 rewrites = rewrites_begin(
        needs_one_scan ? families & ~FAMILY(OR_ACROSS_TABLES) : families, query, &request.options);

    if ((families & FAMILY(PARALLELISM)) != 0)
        request.options.cursor_options &= ~CURSOR_OPT_PARALLEL_OK;
    if ((rewrites & FAMILY(OR_ACROSS_TABLES)) != 0)
        scans_number_copies(statement, query);
    planning->stmt = plan_as(&steering, steering.user_forbidden | families, &request);
    rewrites_finish(rewrites, planning->stmt);
    if (steering.has_pages)
        page_finish(planning->stmt);
    if ((families & FAMILY(JIT)) != 0 && !jit_is_users_choice())
        planning->stmt->jitFlags = JIT_DROPPED;
}

/* A function that the planner evaluates may plan, and cache, statements of its own. */
pg_attribute_hot PlannedStmt *steering_plan_stock(Query *query, const char *source,
                                                  int cursor_options, ParamListInfo params) {
    if (active == NULL)
        return next_planner(query, source, cursor_options, params);

    /* Undo only what we forbade: the function may have SET clauses. */
    return plan_as(NULL, (families_forbidden() & ~active->forbidden) | active->user_forbidden,
                   &(Request){next_planner, query, source, options_now(cursor_options), params});
}

PlannedStmt *steering_plan_stock_again(Query *query, const char *source, int cursor_options,
                                       ParamListInfo params) {
    return plan_as(
        NULL, families_forbidden(),
        &(Request){plan_through_all_hooks, query, source, options_now(cursor_options), params});
}

uint32 steering_user_forbidden(void) {
    return families_forbidden();
}

void steering_install_hooks(planner_hook_type hook) {
    next_planner = planner_hook != NULL ? planner_hook : standard_planner;
    our_planner = hook;
    planner_hook = on_plan;
    next_rel_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = on_rel_paths;
    next_join_hook = set_join_pathlist_hook;
    set_join_pathlist_hook = on_join_paths;
    next_upper_hook = create_upper_paths_hook;
    create_upper_paths_hook = on_upper_paths;
}
