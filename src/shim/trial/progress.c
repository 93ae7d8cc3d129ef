#include "shim/trial/progress.h"
#include "shim/base/plan_tree.h"

#include <math.h>

#include "access/heapam.h"
#include "nodes/nodeFuncs.h"
#include "tcop/pquery.h"
#include "utils/rel.h"
#include "utils/tuplesort.h"

/* What a sort holds for a row beside its columns, at most. */
#define SORTED_ROW_BYTES 128

typedef struct Way {
    const PlanState *paused;
    List *nodes; /* from the root down to it */
} Way;

static bool find_way(PlanState *node, void *context) {
    Way *way = context;

    if (node != way->paused && !planstate_tree_walker(node, find_way, way))
        return false;
    way->nodes = lcons(node, way->nodes);
    return true;
}

static bool is_subquery_of(const PlanState *node, const PlanState *next) {
    ListCell *cell;

    foreach (cell, node->subPlan) {
        const SubPlanState *subquery = lfirst(cell);

        if (subquery->planstate == next && subquery->subplan->parParam != NIL)
            return true;
    }
    return false;
}

static bool leads_into_subquery(const List *way) {
    for (int i = 1; i < list_length(way); i++)
        if (is_subquery_of(list_nth(way, i - 1), list_nth(way, i)))
            return true;
    return false;
}

static bool sorts_for_limit(const List *way) {
    ListCell *cell;

    foreach (cell, way)
        if (IsA(lfirst(cell), SortState) && lfirst_node(SortState, cell)->bounded)
            return !plan_tree_reads_input_whole(outerPlan(((PlanState *)lfirst(cell))->plan));
    return false;
}

/* The outermost node that is at work for one of the rows that drive it, and whether it must go to
 * its end. */
static PlanState *find_loop(const List *way, bool *is_read_whole) {
    for (int i = 0; i < list_length(way); i++) {
        PlanState *node = list_nth(way, i);
        const PlanState *next = i + 1 < list_length(way) ? list_nth(way, i + 1) : NULL;

        if ((IsA(node, NestLoopState) && next != outerPlanState(node)) ||
            is_subquery_of(node, next))
            return node;
        if (IsA(node, LimitState) || IsA(node, MergeJoinState) ||
            list_member_ptr(node->state->es_subplanstates, next))
            *is_read_whole = false;
        else
            *is_read_whole |= plan_tree_reads_input_whole(node->plan);
    }
    return NULL;
}

/* The node whose rows drive this one. */
static PlanState *source_of(PlanState *node) {
    while (outerPlanState(node) != NULL && !plan_tree_reads_input_whole(node->plan) &&
           !IsA(node, LimitState) && !IsA(node, BitmapHeapScanState))
        node = outerPlanState(node);
    return IsA(node, SubqueryScanState) ? source_of(((SubqueryScanState *)node)->subplan) : node;
}

static void start_counting(PlanState *node) {
    if (node->instrument != NULL)
        return;

    MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);

    node->instrument = InstrAlloc(1, INSTRUMENT_ROWS, false);
    ExecSetExecProcNode(node, node->ExecProcNodeReal);
    MemoryContextSwitchTo(caller);
}

static double rows_of(const PlanState *node) {
    return node->instrument->ntuples + node->instrument->tuplecount;
}

/* A scan goes round for the rows that its filter drops too. */
static double rounds_of(const PlanState *loop, const PlanState *driver) {
    return rows_of(driver) + (driver == loop ? driver->instrument->nfiltered1 : 0);
}

static const HeapScanDescData *heap_scan_of(const PlanState *node) {
    const TableScanDescData *scan =
        IsA(node, SeqScanState) ? ((ScanState *)node)->ss_currentScanDesc : NULL;

    return scan != NULL && scan->rs_rd->rd_tableam == GetHeapamTableAmRoutine()
               ? (const HeapScanDescData *)scan
               : NULL;
}

/* In blocks for a table, and otherwise in rows. */
static double position_in(const PlanState *source) {
    const HeapScanDescData *scan = heap_scan_of(source);

    return scan != NULL ? scan->rs_cblock : rows_of(source) + source->instrument->nfiltered1;
}

/* At least; 0 if it is not known. */
static double size_of(const PlanState *source) {
    TuplesortInstrumentation sort;

    if (heap_scan_of(source) != NULL)
        return heap_scan_of(source)->rs_nblocks;

    if (IsA(source, CteScanState))
        return (double)tuplestore_tuple_count(((CteScanState *)source)->leader->cte_table);
    if (IsA(source, AggState) && ((AggState *)source)->table_filled)
        return (double)((AggState *)source)->hash_ngroups_current;
    if (!IsA(source, SortState) || !((SortState *)source)->sort_Done ||
        ((SortState *)source)->bounded)
        return 0;
    tuplesort_get_stats(((SortState *)source)->tuplesortstate, &sort);
    return (double)sort.spaceUsed * 1024 / (source->plan->plan_width + SORTED_ROW_BYTES);
}

double progress_cost(const QueryDesc *desc, int rows) {
    const Plan *plan = desc->plannedstmt->planTree;
    const bool stops_early =
        IsA(plan, Limit) || (ActivePortal != NULL && ActivePortal->queryDesc == desc &&
                             (ActivePortal->cursorOptions & CURSOR_OPT_FAST_PLAN) != 0);

    return stops_early ? plan->startup_cost + (plan->total_cost - plan->startup_cost) *
                                                  Min(1, (rows + 1) / Max(1, plan->plan_rows))
                       : 0;
}

MarginOutlook progress_look(Progress *progress, PlanState *root, const PlanState *paused,
                            double ran_ms, double expected_ms, bool is_read_whole) {
    Way way = {paused, NIL};

    find_way(root, &way);

    PlanState *loop = find_loop(way.nodes, &is_read_whole);
    const bool is_in_subquery = leads_into_subquery(way.nodes);
    const bool fills_page = sorts_for_limit(way.nodes);

    list_free(way.nodes);
    if (loop == NULL)
        return (MarginOutlook){0};

    PlanState *outer = outerPlanState(loop) == NULL || IsA(loop, BitmapHeapScanState)
                           ? loop
                           : outerPlanState(loop);
    PlanState *source = source_of(outer);

    if (loop != progress->loop) {
        start_counting(outer);
        start_counting(source);
        *progress = (Progress){loop, rounds_of(loop, outer)};
    }
    if (progress->since_ms == 0) {
        if (rounds_of(loop, outer) > progress->first_loops + 1)
            *progress = (Progress){loop, 0, ran_ms, rounds_of(loop, outer), position_in(source)};
        return (MarginOutlook){0};
    }

    const MarginLoop watched = {IsA(loop, NestLoopState) ? outer->plan->plan_rows : INFINITY,
                                rounds_of(loop, outer) - progress->loops,
                                is_read_whole ? size_of(source) : 0,
                                position_in(source) - progress->position,
                                ran_ms - progress->since_ms,
                                is_in_subquery,
                                heap_scan_of(source) != NULL ? rows_of(source) : size_of(source),
                                source->plan->plan_rows,
                                expected_ms,
                                fills_page};

    return margin_outlook(&watched, ran_ms);
}
