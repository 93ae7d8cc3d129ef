/*
 * The planner's limits on its search for a join order are raised. The query stays as it is, so the
 * planner answers for the rows. A limit below its default has been lowered to fix the order by
 * hand, and then all of them stand.
 */
#include "shim/rewrite/rewrite.h"

#include "optimizer/paths.h"
#include "optimizer/planmain.h"

#include "shim/base/plan_tree.h"
#include "shim/rewrite/levels.h"

#define DEFAULT_COLLAPSE_LIMIT 8
#define DEFAULT_GEQO_THRESHOLD 12
/* The search doubles with each table. */
#define MOST_TABLES 16

typedef struct Sizes {
    int tables;
    bool has_nesting; /* without it, a list in FROM is searched whole */
} Sizes;

static bool add_sizes(const Level *level, void *context) {
    Sizes *sizes = context;
    ListCell *cell;

    sizes->has_nesting |= level->outer != NULL;
    foreach (cell, level->query->rtable) {
        const RTEKind kind = lfirst_node(RangeTblEntry, cell)->rtekind;

        sizes->has_nesting |= kind == RTE_JOIN;
        sizes->tables += kind != RTE_JOIN;
    }
    return false;
}

static int smaller_collapse_limit(void) {
    return Min(join_collapse_limit, from_collapse_limit);
}

static bool applies(Query *query, int cursor_options) {
    Sizes sizes = {0};

    levels_any(query, add_sizes, &sizes);
    return smaller_collapse_limit() >= DEFAULT_COLLAPSE_LIMIT &&
           geqo_threshold >= DEFAULT_GEQO_THRESHOLD &&
           ((sizes.has_nesting && sizes.tables > smaller_collapse_limit()) ||
            (enable_geqo && sizes.tables >= geqo_threshold));
}

static int joined_tables(const Plan *plan) {
    check_stack_depth();
    if (plan->righttree != NULL)
        return joined_tables(plan->lefttree) + joined_tables(plan->righttree);
    return plan->lefttree != NULL ? joined_tables(plan->lefttree) : 1;
}

static bool is_nominated(PlannedStmt *planners, bool is_read_whole) {
    ListCell *cell;

    foreach (cell, plan_tree_all_places(planners)) {
        const Plan *plan = *(Plan **)lfirst(cell);

        if (plan->righttree != NULL &&
            joined_tables(plan) > Min(smaller_collapse_limit(), geqo_threshold - 1))
            return true;
    }
    return false;
}

static void change_options(PlannerOptions *options) {
    options->join_collapse_limit = Max(options->join_collapse_limit, MOST_TABLES);
    options->from_collapse_limit = Max(options->from_collapse_limit, MOST_TABLES);
    options->geqo_threshold = Max(options->geqo_threshold, MOST_TABLES + 1);
}

const Rewrite rewrite_join_orders = {
    "join_orders",
    "all join orders searched",
    "The statement joins more tables than the planner orders freely. Join the most selective table "
    "first, or set join_collapse_limit and from_collapse_limit to 16 and geqo_threshold to 17 for "
    "it.",
    applies,
    is_nominated,
    .change_options = change_options};
