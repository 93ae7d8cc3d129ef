#include "shim/trial/page_edges.h"

#include "lib/ilist.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "shim/planner/page.h"

typedef struct Edges {
    dlist_node link;
    MemoryContextCallback unlink;
    LimitState *limit;
    ExecProcNodeMtd input_function;
    FmgrInfo *equalities;
    TupleTableSlot *before_edge;
} Edges;

static dlist_head watched = DLIST_STATIC_INIT(watched);

static void unlink_edges(void *edges) {
    dlist_delete(&((Edges *)edges)->link);
}

static Edges *edges_above(const PlanState *input) {
    dlist_iter iterator;

    dlist_foreach (iterator, &watched) {
        Edges *edges = dlist_container(Edges, link, iterator.cur);

        if (outerPlanState(edges->limit) == input)
            return edges;
    }
    return NULL;
}

static bool ties(const Edges *edges, TupleTableSlot *after_edge) {
    const Limit *limit = (const Limit *)edges->limit->ps.plan;
    ExprContext *scratch = edges->limit->ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(scratch->ecxt_per_tuple_memory);
    bool are_equal = true;

    for (int i = 0; i < limit->uniqNumCols && are_equal; i++) {
        bool nulls[2];
        const Datum before = slot_getattr(edges->before_edge, limit->uniqColIdx[i], &nulls[0]);
        const Datum after = slot_getattr(after_edge, limit->uniqColIdx[i], &nulls[1]);

        are_equal = nulls[0] || nulls[1]
                        ? nulls[0] == nulls[1]
                        : DatumGetBool(FunctionCall2Coll(&edges->equalities[i],
                                                         limit->uniqCollations[i], before, after));
    }
    MemoryContextSwitchTo(caller);
    ResetExprContext(scratch);
    return are_equal;
}

static void require_no_tie(const Edges *edges, TupleTableSlot *after_edge) {
    if (!TupIsNull(after_edge) && ties(edges, after_edge))
        ereport(ERROR, errcode(ERRCODE_GIVES_WAY), errmsg("a tie crosses the edge of the page"));
}

/* It looks past the last row before it returns that, since the Limit may never be asked again. */
static TupleTableSlot *next_row(PlanState *input) {
    const Edges *edges = edges_above(input);
    const LimitState *limit = edges->limit;
    const bool has_end = !limit->noCount && limit->limitOption != LIMIT_OPTION_WITH_TIES &&
                         limit->count < PG_INT64_MAX - limit->offset;
    const int64 number = limit->position + 1;

    if (number == 1 && has_end)
        ExecSetTupleBound(limit->offset + limit->count + 1, input);

    TupleTableSlot *row = edges->input_function(input);

    if (number > 1 && number - 1 == limit->offset)
        require_no_tie(edges, row);
    if (TupIsNull(row))
        return row;
    if (number == limit->offset)
        ExecCopySlot(edges->before_edge, row);
    if (!has_end || number != limit->offset + limit->count)
        return row;
    ExecCopySlot(edges->before_edge, row);
    require_no_tie(edges, edges->input_function(input));
    return edges->before_edge;
}

static void watch_limit(LimitState *limit) {
    const Limit *plan = (const Limit *)limit->ps.plan;
    PlanState *input = outerPlanState(limit);
    EState *estate = limit->ps.state;
    Edges *edges = palloc(sizeof *edges);

    *edges = (Edges){.unlink = {unlink_edges, edges},
                     .limit = limit,
                     .input_function = input->ExecProcNodeReal,
                     .equalities = palloc(plan->uniqNumCols * sizeof(FmgrInfo)),
                     .before_edge = ExecInitExtraTupleSlot(estate, ExecGetResultType(input),
                                                           ExecGetResultSlotOps(input, NULL))};
    for (int i = 0; i < plan->uniqNumCols; i++)
        fmgr_info(get_opcode(plan->uniqOperators[i]), &edges->equalities[i]);
    dlist_push_head(&watched, &edges->link);
    MemoryContextRegisterResetCallback(estate->es_query_cxt, &edges->unlink);
    ExecSetExecProcNode(input, next_row);
}

/* Two expressions can share one subplan. */
static bool watch_node(PlanState *node, void *context) {
    if (page_may_cut_ties(node->plan) && edges_above(outerPlanState(node)) == NULL)
        watch_limit((LimitState *)node);
    return planstate_tree_walker(node, watch_node, context);
}

void page_edges_watch(PlanState *root) {
    MemoryContext caller = MemoryContextSwitchTo(root->state->es_query_cxt);

    watch_node(root, NULL);
    MemoryContextSwitchTo(caller);
}
