#include "shim/safety/risks.h"

#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

#include "shim/base/node_tree.h"
#include "shim/base/plan_effects.h"
#include "shim/base/plan_tree.h"
#include "shim/plan/plan_columns.h"
#include "shim/planner/cursor_needs.h"
#include "shim/planner/page.h"
#include "shim/safety/effect_order.h"
#include "shim/safety/fallible.h"
#include "shim/safety/kept_parts.h"
#include "shim/safety/rescans.h"
#include "shim/safety/row_order.h"
#include "shim/statement/hazard.h"

typedef struct Wording {
    bool has_order_by;
    bool limits_ordered_subquery; /* so its Limit has no keys to compare */
    bool numbers_rows;
    bool has_distinct_on;
} Wording;

/* ---- What the statement says ---- */

static bool reads_ordered_subquery(const Query *query) {
    ListCell *cell;

    foreach (cell, query->rtable) {
        const RangeTblEntry *rte = lfirst(cell);

        if (rte->rtekind == RTE_CTE || rte->rtekind == RTE_FUNCTION ||
            (rte->rtekind == RTE_SUBQUERY &&
             (rte->subquery->sortClause != NIL || reads_ordered_subquery(rte->subquery))))
            return true;
    }
    return false;
}

static bool read_wording(Node *node, void *context) {
    Wording *wording = context;

    if (IsA(node, Query)) {
        Query *query = (Query *)node;

        wording->has_order_by |= query->sortClause != NIL;
        wording->has_distinct_on |= query->hasDistinctOn;
        wording->limits_ordered_subquery |=
            (query->limitCount != NULL || query->limitOffset != NULL) && query->sortClause == NIL &&
            reads_ordered_subquery(query);
    }
    /* An inlined function may have one. */
    wording->has_order_by |= IsA(node, FuncExpr) && ((FuncExpr *)node)->funcretset &&
                             ((FuncExpr *)node)->funcid >= FirstNormalObjectId;
    wording->numbers_rows |=
        IsA(node, WindowFunc) && ((WindowFunc *)node)->winfnoid == F_ROW_NUMBER;
    return false;
}

static Wording wording_in(Query *query) {
    Wording wording = {0};

    node_tree_any(query, read_wording, &wording, QTW_IGNORE_JOINALIASES);
    wording.limits_ordered_subquery &= wording.has_order_by;
    return wording;
}

static bool statement_may_fail(const Query *query) {
    return conditions_may_fail(query) ||
           ((query->commandType == CMD_SELECT || query->hasSubLinks) &&
            may_fail_by_row((Node *)query->targetList));
}

static bool is_denied(Oid function) {
    return compat_function_aclcheck(function, GetUserId(), ACL_EXECUTE) != ACLCHECK_OK;
}

static bool has_effects(Query *query, const PlannedStmt *stmt) {
    return plan_writes_or_locks(stmt) || contain_volatile_functions((Node *)query);
}

/* ---- What the plans do ---- */

static bool has_node(PlannedStmt *stmt, bool (*matches)(const Plan *)) {
    ListCell *cell;

    foreach (cell, plan_tree_all_places(stmt))
        if (matches(*(Plan **)lfirst(cell)))
            return true;
    return false;
}

/* What else keeps rows, such as a CTE or a window, does so in every plan. */
static bool gathers_rows(const Plan *plan) {
    return IsA(plan, Sort) || IsA(plan, IncrementalSort) || IsA(plan, Hash) ||
           IsA(plan, Material) || IsA(plan, SetOp) || IsA(plan, Gather) || IsA(plan, GatherMerge) ||
           (IsA(plan, Agg) && ((const Agg *)plan)->aggstrategy >= AGG_HASHED);
}

/* The planner's own plan may have dropped the call, as one that its index implies. */
static bool cannot_start(const Plan *plan) {
    return node_tree_calls(plan_tree_expressions(plan), is_denied);
}

static bool numbers_in_order(const Plan *plan) {
    return IsA(plan, WindowAgg) && ((const WindowAgg *)plan)->ordNumCols > 0;
}

/* The order that a Limit or a window cuts up. */
static MarginOrder order_under(const PlannedStmt *stmt, const Plan *plan) {
    return row_order_of(stmt, plan->lefttree, true, true);
}

/* A sort that is not right under a Limit sorts all its rows, and so has the same ties each time. */
static bool has_steady_ties(const Plan *plan, MarginOrder order) {
    const Plan *input = plan->lefttree;

    while (input->lefttree != NULL && (IsA(input, Result) || IsA(input, LockRows)))
        input = input->lefttree;
    return margin_has_steady_ties(&order) || (IsA(plan, Limit) && order.count > 0 &&
                                              order.terms[order.count - 1].kind != MARGIN_BY_KEY &&
                                              !IsA(input, Sort) && !IsA(input, GatherMerge));
}

static List *cutting_nodes(PlannedStmt *stmt, NodeTag tag) {
    List *nodes = NIL;
    ListCell *cell;

    foreach (cell, plan_tree_all_places(stmt)) {
        Plan *plan = *(Plan **)lfirst(cell);

        if (nodeTag(plan) == tag && (tag != T_WindowAgg || numbers_in_order(plan)))
            nodes = lappend(nodes, plan);
    }
    return nodes;
}

static int count_in_order(PlannedStmt *stmt, NodeTag tag, const MarginOrder *order) {
    int count = 0;
    ListCell *cell;

    foreach (cell, cutting_nodes(stmt, tag)) {
        const MarginOrder own = order_under(stmt, lfirst(cell));

        count += own.count == order->count && margin_keeps_order(order, &own) &&
                 (order->passes_hash_join || !own.passes_hash_join);
    }
    return count;
}

static bool moves_ties(PlannedStmt *rival, PlannedStmt *planners, NodeTag tag) {
    ListCell *cell;

    foreach (cell, cutting_nodes(planners, tag)) {
        const MarginOrder order = order_under(planners, lfirst(cell));

        if (has_steady_ties(lfirst(cell), order) &&
            count_in_order(rival, tag, &order) < count_in_order(planners, tag, &order))
            return true;
    }
    return false;
}

/* The conditions that a row has met before it comes to this one. All, if it is not among them. */
static List *guards_of(List *conditions, const Node *condition) {
    List *guards = NIL;
    ListCell *cell;

    foreach (cell, conditions) {
        if (equal(lfirst(cell), condition))
            break;
        guards = lappend(guards, lfirst(cell));
    }
    return guards;
}

static const Scan *scan_under_lock(PlannedStmt *stmt, const PlannedStmt *other, const Scan *like) {
    ListCell *cell;

    foreach (cell, plan_tree_all_places(stmt)) {
        const Plan *plan = *(Plan **)lfirst(cell);
        const Plan *input = IsA(plan, LockRows) ? plan->lefttree : NULL;

        if (input != NULL && IsA(input, Sort))
            input = input->lefttree;
        if (input != NULL && plan_scans_table(input) &&
            equal(plan_table_column(stmt, (const Scan *)input, 0),
                  plan_table_column(other, like, 0)))
            return (const Scan *)input;
    }
    return NULL;
}

static bool tests_earlier(const PlannedStmt *rival, const Scan *scan, const PlannedStmt *planners,
                          const Scan *stocks) {
    List *conditions = plan_scan_conditions(rival, scan);
    List *stock_conditions = stocks != NULL ? plan_scan_conditions(planners, stocks) : NIL;
    ListCell *cell;

    foreach (cell, scan->plan.qual) {
        const Node *test = plan_expression(rival, &scan->plan, lfirst(cell));

        if (may_fail_after_passing_row(lfirst(cell)) &&
            (!list_member(stock_conditions, test) ||
             list_difference(guards_of(stock_conditions, test), guards_of(conditions, test)) !=
                 NIL))
            return true;
    }
    return false;
}

/* A LIMIT reads on past the rows that are locked or have changed, and so further than a rehearsal.
 */
static bool fails_late(PlannedStmt *rival, PlannedStmt *planners) {
    ListCell *cell;

    foreach (cell, plan_tree_all_places(rival)) {
        const Plan *plan = *(Plan **)lfirst(cell);
        const Plan *input =
            IsA(plan, Limit) && IsA(plan->lefttree, LockRows) ? plan->lefttree->lefttree : NULL;

        if (input != NULL && !risks_end_after(input, 1, MARGIN_CUTS_TIES) &&
            (!plan_scans_table(input) ||
             tests_earlier(rival, (const Scan *)input, planners,
                           scan_under_lock(planners, rival, (const Scan *)input))))
            return true;
    }
    return false;
}

/* Of the tables whose rows it writes or locks. */
static List *locking_scans(PlannedStmt *stmt) {
    List *scans = NIL;
    ListCell *cell;

    foreach (cell, plan_tree_all_places(stmt)) {
        Scan *scan = *(Scan **)lfirst(cell);

        if (plan_scans_table(&scan->plan) &&
            rt_fetch(scan->scanrelid, stmt->rtable)->rellockmode > AccessShareLock)
            scans = lappend(scans, scan);
    }
    return scans;
}

/* A row that another transaction has changed meanwhile is tested again, as no rehearsal saw it. */
static bool fails_in_recheck(PlannedStmt *rival, PlannedStmt *planners) {
    const List *stock_scans = locking_scans(planners);
    ListCell *cell;
    ListCell *other;

    foreach (cell, locking_scans(rival)) {
        const Scan *scan = lfirst(cell);
        const Node *table = plan_table_column(rival, scan, 0);

        foreach (other, may_fail_by_row((Node *)scan->plan.qual) ? stock_scans : NIL)
            if (equal(table, plan_table_column(planners, lfirst(other), 0)) &&
                tests_earlier(rival, scan, planners, lfirst(other)))
                return true;
    }
    return false;
}

static uint32 risks_against(Query *query, PlannedStmt *rival, PlannedStmt *planners) {
    const Wording wording = wording_in(query);
    const bool has_pages = has_node(rival, page_may_cut_ties);
    uint32 risks = 0;

    if ((has_pages || wording.limits_ordered_subquery) && moves_ties(rival, planners, T_Limit))
        risks |=
            wording.limits_ordered_subquery ? MARGIN_REORDERS | MARGIN_CUTS_TIES : MARGIN_CUTS_TIES;
    if ((wording.numbers_rows && moves_ties(rival, planners, T_WindowAgg)) ||
        (wording.has_distinct_on && moves_ties(rival, planners, T_Unique)))
        risks |= MARGIN_REORDERS;
    if (!has_effects(query, rival))
        return risks;
    if ((conditions_may_fail(query) &&
         (fails_late(rival, planners) || fails_in_recheck(rival, planners))) ||
        kept_parts_untried_differ(rival, planners))
        risks |= MARGIN_FAILS_LATE;
    if (kept_parts_over_locks_differ(rival, planners))
        risks |= MARGIN_REORDERS;
    if (hazard_of(query) != MARGIN_NO_OBSTACLE)
        risks |= MARGIN_UNSAFE_TO_REHEARSE;
    return risks | effect_order_risks(query, rival, planners, wording.has_order_by);
}

uint32 risks_of(const Statement *statement, PlannedStmt *rival, PlannedStmt *planners) {
    Query *query = statement->query;
    MemoryContext caller = MemoryContextSwitchTo(
        AllocSetContextCreate(CurrentMemoryContext, "pg_margin risks", ALLOCSET_DEFAULT_SIZES));
    const uint32 risks =
        MARGIN_OTHER_PLAN | (statement_may_fail(query) ? MARGIN_MAY_FAIL : 0) |
        (has_node(rival, cannot_start) ? MARGIN_FAILS_LATE : 0) |
        (has_node(rival, gathers_rows) ? MARGIN_MAY_EXHAUST : 0) |
        (has_effects(query, rival) ? MARGIN_HAS_EFFECTS : 0) |
        (plan_may_rescan_target(rival) ? MARGIN_RESCANS_TARGET : 0) |
        (planners != NULL ? risks_against(query, rival, planners) : 0) |
        (planners != NULL && !cursor_needs_are_met(statement, rival, planners) ? MARGIN_REORDERS
                                                                               : 0);

    MemoryContextDelete(MemoryContextSwitchTo(caller));
    return risks;
}

/* To plan it only once it is needed may be too late: see catalog_age.h. That is left for what
 * hardly ever happens, such as a full disk. */
bool risks_call_for_default(const Statement *statement, PlannedStmt *rival) {
    Query *query = statement->query;
    const Wording wording = wording_in(query);

    return statement_is_cursor(statement) || wording.limits_ordered_subquery ||
           wording.numbers_rows || wording.has_distinct_on || has_effects(query, rival) ||
           has_node(rival, page_may_cut_ties) || statement_may_fail(query) ||
           (temp_file_limit >= 0 && has_node(rival, gathers_rows));
}

bool risks_end_after(const Plan *plan, uint64 rows, uint32 risks) {
    if (plan_takes_at_most(plan, rows))
        return true;
    if (IsA(plan, Limit))
        return ((risks & MARGIN_CUTS_TIES) == 0 || !page_may_cut_ties(plan)) &&
               risks_end_after(plan->lefttree, 1, risks);
    return IsA(plan, Sort) || (IsA(plan, Agg) && ((const Agg *)plan)->aggstrategy == AGG_PLAIN &&
                               ((const Agg *)plan)->groupingSets == NIL);
}
