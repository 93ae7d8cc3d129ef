#include "shim/planner/describe.h"

#include <math.h>

#include "catalog/pg_class.h"
#include "catalog/pg_statistic.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planmain.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/tuplesort.h"

#include "shim/base/jit.h"
#include "shim/base/plan_effects.h"
#include "shim/base/plan_tree.h"
#include "shim/base/settings.h"
#include "shim/base/timescale.h"
#include "shim/plan/index_names.h"
#include "shim/plan/indexes.h"
#include "shim/statement/scans.h"

typedef struct Describer {
    const Statement *statement;
    PlannedStmt *stmt;
    List *facts;
    Description out;
    int capacity;
    Bitmapset *subplans_seen;
    int parent; /* of the subplans in the expressions being walked */
    bool has_disabled_node;
} Describer;

static int describe_node(Describer *describer, Plan *plan, int parent, MarginLink link);

static MarginNodeKind kind_of(const Plan *plan) {
    static const struct {
        NodeTag tag;
        MarginNodeKind kind;
    } kinds[] = {{T_SeqScan, MARGIN_SEQ_SCAN},
                 {T_IndexScan, MARGIN_INDEX_SCAN},
                 {T_IndexOnlyScan, MARGIN_INDEX_ONLY_SCAN},
                 {T_NestLoop, MARGIN_NESTED_LOOP},
                 {T_HashJoin, MARGIN_HASH_JOIN},
                 {T_Hash, MARGIN_HASH},
                 {T_Limit, MARGIN_LIMIT},
                 {T_Sort, MARGIN_SORT},
                 {T_BitmapHeapScan, MARGIN_BITMAP_HEAP_SCAN},
                 {T_BitmapIndexScan, MARGIN_BITMAP_INDEX_SCAN},
                 {T_BitmapAnd, MARGIN_BITMAP_COMBINE},
                 {T_BitmapOr, MARGIN_BITMAP_COMBINE},
                 {T_MergeJoin, MARGIN_MERGE_JOIN},
                 {T_TidScan, MARGIN_TID_SCAN},
                 {T_TidRangeScan, MARGIN_TID_SCAN},
                 {T_SampleScan, MARGIN_OTHER_SCAN},
                 {T_FunctionScan, MARGIN_OTHER_SCAN},
                 {T_TableFuncScan, MARGIN_OTHER_SCAN},
                 {T_ValuesScan, MARGIN_OTHER_SCAN},
                 {T_CteScan, MARGIN_OTHER_SCAN},
                 {T_NamedTuplestoreScan, MARGIN_OTHER_SCAN},
                 {T_WorkTableScan, MARGIN_OTHER_SCAN},
                 {T_CustomScan, MARGIN_OTHER_SCAN},
                 {T_IncrementalSort, MARGIN_INCREMENTAL_SORT},
                 {T_Material, MARGIN_MATERIALIZE},
                 {T_Memoize, MARGIN_MEMOIZE},
                 {T_Group, MARGIN_SORTED_AGGREGATE},
                 {T_Unique, MARGIN_UNIQUE},
                 {T_WindowAgg, MARGIN_WINDOW},
                 {T_SetOp, MARGIN_SET_OPERATION},
                 {T_Append, MARGIN_APPEND},
                 {T_MergeAppend, MARGIN_MERGE_APPEND},
                 {T_Gather, MARGIN_GATHER},
                 {T_GatherMerge, MARGIN_GATHER_MERGE}};

    if (timescale_appends_chunks(plan))
        return MARGIN_APPEND;
    if (IsA(plan, Agg)) {
        AggStrategy strategy = ((Agg *)plan)->aggstrategy;

        return strategy == AGG_PLAIN    ? MARGIN_PLAIN_AGGREGATE
               : strategy == AGG_SORTED ? MARGIN_SORTED_AGGREGATE
                                        : MARGIN_HASH_AGGREGATE;
    }
    for (size_t i = 0; i < lengthof(kinds); i++)
        if (kinds[i].tag == nodeTag(plan))
            return kinds[i].kind;
    return MARGIN_OTHER_NODE;
}

/* ---- Scans ---- */

/* As the planner has it: that of the first column, and less when there are more. */
static double index_correlation(const ScanFacts *index) {
    HeapTuple statistics = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(index->table),
                                           Int16GetDatum(index->first_column), BoolGetDatum(false));
    double correlation = 0;
    AttStatsSlot slot;

    if (!HeapTupleIsValid(statistics))
        return 0;
    if (get_attstatsslot(&slot, statistics, STATISTIC_KIND_CORRELATION, InvalidOid,
                         ATTSTATSSLOT_NUMBERS)) {
        correlation = slot.numbers[0] * (index->columns > 1 ? 0.75 : 1);
        free_attstatsslot(&slot);
    }
    ReleaseSysCache(statistics);
    return correlation;
}

static void add_facts(MarginNode *node, const Plan *plan, Oid table, Oid index, List *all) {
    double closest = INFINITY;
    ListCell *cell;

    foreach (cell, all) {
        const ScanFacts *facts = lfirst(cell);
        ListCell *path_cell;

        if (facts->table == table && !OidIsValid(facts->index)) {
            node->table_pages = facts->pages;
            node->table_rows = facts->rows;
            node->all_visible = facts->all_visible;
        } else if (OidIsValid(index) && facts->index == index) {
            node->index_pages = facts->pages;
            node->index_height = facts->height;
            node->correlation = index_correlation(facts);
            /* A scan keeps its path's cost, which is how the path is found again. */
            foreach (path_cell, facts->paths) {
                const PathFacts *path = lfirst(path_cell);

                if (fabs(path->cost - plan->total_cost) < closest) {
                    closest = fabs(path->cost - plan->total_cost);
                    node->index_selectivity = path->selectivity;
                }
            }
        }
    }
    if (OidIsValid(index) && (IsA(plan, BitmapIndexScan) || isinf(closest)))
        node->index_selectivity = Min(1, plan->plan_rows / Max(1, node->table_rows));
    if (OidIsValid(index))
        node->index_name = get_rel_name(index_root(index));
}

static bool is_lookup(Oid index, List *conditions) {
    ListCell *cell;

    if (conditions == NIL || list_length(conditions) != index_unique_columns(index))
        return false;
    foreach (cell, conditions)
        if (!IsA(lfirst(cell), OpExpr) || get_oprrest(((OpExpr *)lfirst(cell))->opno) != F_EQSEL)
            return false;
    return true;
}

/* Nothing is known of how another extension reads a table, and no trial could leave out its write.
 */
static bool is_opaque(const CustomScan *scan) {
    const Plan *input =
        scan->custom_plans != NIL ? linitial(scan->custom_plans) : scan->scan.plan.lefttree;

    return input == NULL || IsA(input, ModifyTable);
}

static void describe_scan(Describer *describer, MarginNode *node, const Scan *scan) {
    const Oid index = plan_tree_index(&scan->plan);
    List *conditions = NIL;

    if (IsA(scan, CustomScan) && is_opaque((const CustomScan *)scan))
        describer->out.skip = MARGIN_SKIP_INEXACT_SCAN;
    if (scan->scanrelid == 0)
        return;

    const RangeTblEntry *rte = rt_fetch(scan->scanrelid, describer->stmt->rtable);

    node->relation = statement_relation(describer->statement, rte);
    node->own_bit = scans_own_bit(describer->statement, rte);
    if (IsA(scan, IndexScan)) {
        conditions = ((IndexScan *)scan)->indexqual;
        node->backward = ScanDirectionIsBackward(((IndexScan *)scan)->indexorderdir);
    } else if (IsA(scan, IndexOnlyScan)) {
        conditions = ((IndexOnlyScan *)scan)->indexqual;
        node->backward = ScanDirectionIsBackward(((IndexOnlyScan *)scan)->indexorderdir);
    } else if (IsA(scan, BitmapIndexScan)) {
        conditions = ((BitmapIndexScan *)scan)->indexqual;
    }
    if (OidIsValid(index) && !index_is_exact(index))
        describer->out.skip = MARGIN_SKIP_INEXACT_SCAN;
    else if (OidIsValid(index))
        node->index = index_id(index);
    node->lookup = is_lookup(index, conditions);
    if (describer->facts != NIL && rte->rtekind == RTE_RELATION)
        add_facts(node, &scan->plan, rte->relid, index, describer->facts);
}

/* ---- Other nodes ---- */

static double limit_value(const Node *expression, double if_none) {
    const Const *value = (const Const *)expression;

    if (expression == NULL || (IsA(value, Const) && value->constisnull))
        return if_none;
    return IsA(value, Const) ? (double)DatumGetInt64(value->constvalue) : 0;
}

static bool is_lateral(const NestLoop *loop, const Plan *inner) {
    ListCell *cell;

    foreach (cell, loop->nestParams)
        if (bms_is_member(lfirst_node(NestLoopParam, cell)->paramno, inner->extParam))
            return true;
    return false;
}

/* Run again, "LIMIT 5 FOR UPDATE" passes over the rows that the statement has since updated, and
 * takes five more. No trial would show that. */
static bool is_run_again(const Describer *describer, const MarginNode *locks) {
    const Description *out = &describer->out;
    const bool writes = plan_writes(describer->stmt);
    bool is_kept = false; /* by a Materialize, for as long as its parameters stay */

    for (const MarginNode *node = locks; node->parent >= 0 && node->link != MARGIN_SUBPLAN_ONCE;
         node = &out->nodes[node->parent]) {
        const Plan *above = out->sources[node->parent];

        if (node->link == MARGIN_SUBPLAN_PER_ROW)
            return writes;
        is_kept |= node->kind == MARGIN_MATERIALIZE;
        if (IsA(above, NestLoop) && node->link == MARGIN_INNER &&
            (is_lateral((const NestLoop *)above, out->sources[locks - out->nodes]) ? writes
                                                                                   : !is_kept))
            return true;
    }
    return false;
}

static void describe_details(Describer *describer, MarginNode *node, Plan *plan) {
    if (node->kind >= MARGIN_SEQ_SCAN && node->kind <= MARGIN_OTHER_SCAN &&
        node->kind != MARGIN_BITMAP_COMBINE) {
        describe_scan(describer, node, (Scan *)plan);
    } else if (node->kind >= MARGIN_NESTED_LOOP && node->kind <= MARGIN_HASH_JOIN) {
        const Join *join = (Join *)plan;

        node->first_match =
            join->inner_unique || join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI;
    } else if (IsA(plan, Limit)) {
        node->limit_count = limit_value(((Limit *)plan)->limitCount, -1);
        node->limit_offset = limit_value(((Limit *)plan)->limitOffset, 0);
    } else if (IsA(plan, LockRows) && is_run_again(describer, node)) {
        describer->out.skip = MARGIN_SKIP_LOCKS_AGAIN;
    } else if (IsA(plan, SetOp)) {
        node->hashed = ((SetOp *)plan)->strategy == SETOP_HASHED;
    } else if (IsA(plan, Memoize)) {
        node->distinct_keys = ((Memoize *)plan)->est_entries;
    } else if (IsA(plan, Gather) || IsA(plan, GatherMerge)) {
        node->workers =
            IsA(plan, Gather) ? ((Gather *)plan)->num_workers : ((GatherMerge *)plan)->num_workers;
        describer->out.workers = Max(describer->out.workers, (int)node->workers);
    }
}

/* ---- Subplans ---- */

static void describe_subplan(Describer *describer, int id, int parent, MarginLink link,
                             bool first_match) {
    if (bms_is_member(id, describer->subplans_seen))
        return;
    describer->subplans_seen = bms_add_member(describer->subplans_seen, id);

    int at = describe_node(describer, list_nth(describer->stmt->subplans, id - 1), parent, link);

    if (at >= 0)
        describer->out.nodes[at].first_match |= first_match;
}

static bool find_subplans(Node *node, void *context) {
    Describer *describer = context;

    if (node != NULL && IsA(node, SubPlan)) {
        const SubPlan *subplan = (SubPlan *)node;
        int parent = describer->parent;
        bool once = subplan->useHashTable || subplan->parParam == NIL;

        /* When min and max choose different forms of one subplan, PostgreSQL drops both. */
        if (list_nth(describer->stmt->subplans, subplan->plan_id - 1) == NULL)
            describer->out.skip = MARGIN_SKIP_SEARCH_FAILED;
        describe_subplan(describer, subplan->plan_id, parent,
                         once ? MARGIN_SUBPLAN_ONCE : MARGIN_SUBPLAN_PER_ROW,
                         subplan->subLinkType == EXISTS_SUBLINK);
        describer->parent = parent;
    }
    return node != NULL && expression_tree_walker(node, find_subplans, describer);
}

static int describe_node(Describer *describer, Plan *plan, int parent, MarginLink link) {
    Description *out = &describer->out;
    int at = out->plan.node_count;
    ListCell *cell;

    if (plan == NULL || out->skip != MARGIN_SKIP_NONE)
        return -1;
    if (at == MARGIN_MAX_PLAN_NODES) {
        out->skip = MARGIN_SKIP_PLAN_TOO_LARGE;
        return -1;
    }
    check_stack_depth();
    if (at == describer->capacity) {
        describer->capacity *= 2;
        out->nodes = repalloc(out->nodes, describer->capacity * sizeof *out->nodes);
        out->sources = repalloc(out->sources, describer->capacity * sizeof(Plan *));
    }
    out->plan.node_count++;
    out->sources[at] = plan;
    out->nodes[at] = (MarginNode){kind_of(plan),
                                  link,
                                  parent,
                                  .parallel = plan->parallel_aware,
                                  .rows = plan->plan_rows,
                                  .width = plan->plan_width};
    describe_details(describer, &out->nodes[at], plan);
    describer->has_disabled_node |= compat_is_disabled(
        plan, plan->total_cost >= STOCK_DISABLE_COST &&
                  (margin_node_families(&out->nodes[at]) & steering_user_forbidden()) != 0);

    describe_node(describer,
                  IsA(plan, SubqueryScan) ? ((SubqueryScan *)plan)->subplan : plan->lefttree, at,
                  MARGIN_OUTER);
    describe_node(describer, plan->righttree, at, MARGIN_INNER);
    foreach (cell, plan_tree_members(plan))
        describe_node(describer, lfirst(cell), at, MARGIN_MEMBER);
    if (describer->stmt->subplans != NIL) {
        MarginNodeKind kind = out->nodes[at].kind;

        describer->parent = at;
        find_subplans((Node *)plan->initPlan, describer);
        find_subplans((Node *)plan->qual, describer);
        find_subplans((Node *)plan->targetlist, describer);
        if (kind >= MARGIN_NESTED_LOOP && kind <= MARGIN_HASH_JOIN)
            find_subplans((Node *)((Join *)plan)->joinqual, describer);
    }
    return at;
}

Description describe_plan(const Statement *statement, PlannedStmt *stmt, List *facts) {
    Describer describer = {statement, stmt, facts, .capacity = 16};
    Description *out = &describer.out;
    const Plan *top = stmt->planTree;

    out->nodes = palloc(describer.capacity * sizeof *out->nodes);
    out->sources = palloc(describer.capacity * sizeof(Plan *));
    out->skip = plan_has_foreign_table(stmt) ? MARGIN_SKIP_FOREIGN_TABLE : MARGIN_SKIP_NONE;
    describe_node(&describer, stmt->planTree, -1, MARGIN_OUTER);
    /* Those in index conditions and other rare places. */
    for (int id = 1; id <= list_length(stmt->subplans); id++)
        describe_subplan(&describer, id, 0, MARGIN_SUBPLAN_ONCE, false);
    if (describer.has_disabled_node && out->skip == MARGIN_SKIP_NONE)
        out->skip = MARGIN_SKIP_DISABLED_NODE;
    out->plan.nodes = out->nodes;
    out->plan.drops_jit = stmt->jitFlags == JIT_DROPPED;

    /* A cursor's plan is chosen for its first rows. */
    double fraction =
        (statement->cursor_options & CURSOR_OPT_FAST_PLAN) != 0 ? cursor_tuple_fraction : 1;

    out->plan.cost = top->startup_cost + fraction * (top->total_cost - top->startup_cost);
    return *out;
}

MarginPlanned describe_planning(const Statement *statement, const Planning *planning,
                                int *workers) {
    const MarginSettings core = settings_for_core();
    const Description description = describe_plan(statement, planning->stmt, NIL);
    MarginPlanned planned = {
        planning->offers_hypothetical ? MARGIN_SKIP_HYPOTHETICAL_INDEX : description.skip,
        {.jit_flags = planning->stmt->jitFlags, .cost = description.plan.cost},
        .offers_inexact = planning->offers_inexact,
        .lacks_index = planning->lacks_index && description.skip != MARGIN_SKIP_NONE};
    MarginSight *sight = &planned.sight;

    *workers = description.workers;
    if (statement->alias_context != NULL && !statement->reads_user_table)
        planned.skip = MARGIN_SKIP_NO_USER_TABLE;
    if (planned.skip == MARGIN_SKIP_NONE) {
        planned.outline = margin_plan_outline(&description.plan);
        planned.strays = planning->enforced != NULL &&
                         margin_first_stray(&description.plan, planning->enforced) >= 0;
        sight->shape = planned.outline.shape;
        /* A generic plan and its custom rivals need not see the same partitions. */
        sight->schema = statement->generic != NULL ? 0 : planning->schema;
        if (planning->statistics != 0)
            sight->statistics =
                (planning->statistics + planning->schema + (uint32)(statement->settings >> 32)) | 1;
        sight->band = margin_band_of(&core, statement->band_settings, sight->shape, sight->cost);
    }
    pfree(description.nodes);
    pfree(description.sources);
    return planned;
}

List *describe_indexes(PlannedStmt *stmt) {
    List *indexes = NIL;
    ListCell *cell;

    foreach (cell, plan_tree_all_places(stmt))
        if (OidIsValid(plan_tree_index(*(Plan **)lfirst(cell))))
            indexes = lappend_oid(indexes, plan_tree_index(*(Plan **)lfirst(cell)));
    return indexes;
}

static bool has_spilled(PlanState *state) {
    TuplesortInstrumentation sort = {.spaceType = SORT_SPACE_TYPE_MEMORY};

    if (IsA(state, SortState) && ((SortState *)state)->sort_Done &&
        ((SortState *)state)->tuplesortstate != NULL)
        tuplesort_get_stats(((SortState *)state)->tuplesortstate, &sort);
    return sort.spaceType == SORT_SPACE_TYPE_DISK ||
           (IsA(state, HashState) && ((HashState *)state)->hinstrument != NULL &&
            ((HashState *)state)->hinstrument->nbatch > 1);
}

static bool add_counts(PlanState *state, void *context) {
    Description *description = context;
    const Instrumentation *counts = state->instrument;

    for (int i = 0; counts != NULL && i < description->plan.node_count; i++) {
        if (description->sources[i]->plan_node_id == state->plan->plan_node_id) {
            MarginNode *node = &description->nodes[i];

            node->actual_rows = counts->ntuples + counts->tuplecount;
            node->removed_rows = counts->nfiltered1;
            node->spilled = has_spilled(state);
            /* A scan that was cut off before its first row is not yet running. */
            node->loops = Max(counts->nloops + counts->running, counts->nfiltered1 > 0);
        }
    }
    return planstate_tree_walker(state, add_counts, description);
}

void describe_counts(Description *description, PlanState *state, bool finished) {
    add_counts(state, description);
    margin_mark_exhausted(description->nodes, description->plan.node_count, finished);
}
