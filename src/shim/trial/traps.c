#include "shim/trial/traps.h"

#include "nodes/nodeFuncs.h"
#include "storage/ipc.h"
#include "utils/timestamp.h"

#include "shim/base/timescale.h"

#define FIRST_TRAPS 16
#define REFIRE_MS 5

/* The executor replaces a function on its first call, and a trap that came meanwhile is lost. */
struct Trap {
    PlanState *node;
    ExprState *filter; /* NULL: the trap is for the node itself */
    ExecProcNodeMtd node_function;
    ExprStateEvalFunc filter_function;
};

/* The plans that are running, innermost first. It alone has the timer, and alone can be caught. */
static Traps *volatile innermost;
static TimeoutId timer;
static pid_t timer_owner; /* a new process has no timeouts registered */

static TupleTableSlot *node_trap(PlanState *node);
static Datum filter_trap(ExprState *filter, ExprContext *context, bool *is_null);

static void spring_one(Trap *trap) {
    if (trap->filter == NULL && trap->node->ExecProcNode != node_trap) {
        trap->node_function = trap->node->ExecProcNode;
        trap->node->ExecProcNode = node_trap;
    } else if (trap->filter != NULL && trap->filter->evalfunc != filter_trap) {
        trap->filter_function = trap->filter->evalfunc;
        trap->filter->evalfunc = filter_trap;
    }
}

static void unspring_one(const Trap *trap) {
    if (trap->filter == NULL && trap->node->ExecProcNode == node_trap)
        trap->node->ExecProcNode = trap->node_function;
    else if (trap->filter != NULL && trap->filter->evalfunc == filter_trap)
        trap->filter->evalfunc = trap->filter_function;
}

static void spring(Traps *traps) {
    for (int i = 0; i < traps->count; i++)
        spring_one(&traps->all[i]);
    traps->sprung = true;
}

static void unspring(Traps *traps) {
    for (int i = 0; traps->sprung && i < traps->count; i++)
        unspring_one(&traps->all[i]);
    traps->sprung = false;
}

/* A FATAL error leaves the timer running. */
static void on_timer(void) {
    if (innermost != NULL && !proc_exit_inprogress)
        spring(innermost);
}

/* With JIT a filter's first call lasts long enough to lose its trap, so the timer fires again. */
static void schedule(Traps *traps) {
    if (traps == NULL || traps->due_at == 0)
        return;
    if (!traps->sprung && (traps->polls || traps->due_at <= GetCurrentTimestamp()))
        spring(traps);
    if (traps->compiles && !traps->polls)
        enable_timeout_every(timer, traps->due_at, REFIRE_MS);
    else if (!traps->sprung)
        enable_timeout_at(timer, traps->due_at);
}

static Trap *catch_at(const PlanState *node, const ExprState *filter) {
    Traps *traps = innermost;
    Trap *trap = traps->all;

    while (trap->filter != filter || (filter == NULL && trap->node != node))
        trap++;
    if (!traps->polls) {
        disable_timeout(timer, false);
        unspring(traps);
        traps->due_at = 0;
    }
    traps->caught(traps, trap->node);
    return trap;
}

/* Under polling the trap stays, also where the function has just put another in its own place. */
static void spring_again(Trap *trap) {
    if (innermost != NULL && innermost->polls && innermost->sprung)
        spring_one(trap);
}

static TupleTableSlot *node_trap(PlanState *node) {
    Trap *trap = catch_at(node, NULL);
    TupleTableSlot *slot = trap->node_function(node);

    spring_again(trap);
    return slot;
}

static Datum filter_trap(ExprState *filter, ExprContext *context, bool *is_null) {
    Trap *trap = catch_at(NULL, filter);
    const Datum result = trap->filter_function(filter, context, is_null);

    spring_again(trap);
    return result;
}

void traps_offer(PlanState *node) {
    if (innermost != NULL && innermost->sprung && innermost->all[0].node->state == node->state)
        catch_at(node, NULL);
}

void traps_catch_now(void) {
    catch_at(innermost->all[0].node, NULL);
}

/* Until its first call, and under instrumentation, a node is reached through ExecProcNodeReal. */
void traps_replace_function(PlanState *node, ExecProcNodeMtd function) {
    if (node->ExecProcNode == node->ExecProcNodeReal)
        node->ExecProcNode = function;
    node->ExecProcNodeReal = function;
}

static void add_trap(Traps *traps, PlanState *node, ExprState *filter) {
    if (traps->count >= FIRST_TRAPS && (traps->count & (traps->count - 1)) == 0)
        traps->all = repalloc(traps->all, 2 * traps->count * sizeof(Trap));
    traps->all[traps->count++] = (Trap){node, filter};
}

static bool add_node(PlanState *node, void *context) {
    Traps *traps = context;
    const bool joins =
        IsA(node, NestLoopState) || IsA(node, MergeJoinState) || IsA(node, HashJoinState);

    if ((IsA(node, CustomScanState) && !timescale_is_exact_node(node->plan)) ||
        IsA(node, ForeignScanState))
        return true;
    /* Two expressions can share one subplan. */
    if (list_member_ptr(node->state->es_subplanstates, node))
        for (int i = 0; i < traps->count; i++)
            if (traps->all[i].node == node)
                return false;
    add_trap(traps, node, NULL);
    if (node->qual != NULL)
        add_trap(traps, node, node->qual);
    if (joins && ((JoinState *)node)->joinqual != NULL)
        add_trap(traps, node, ((JoinState *)node)->joinqual);
    return planstate_tree_walker(node, add_node, traps);
}

bool traps_lay(Traps *traps, PlanState *root) {
    if (timer_owner != MyProcPid) {
        timer = RegisterTimeout(USER_TIMEOUT, on_timer);
        timer_owner = MyProcPid;
    }
    traps->compiles = root->state->es_jit != NULL;
    traps->all = palloc(FIRST_TRAPS * sizeof(Trap));
    if (add_node(root, traps))
        return false;
    if (innermost != NULL)
        disable_timeout(timer, false);
    traps->outer = innermost;
    innermost = traps;
    return true;
}

void traps_spring_after(Traps *traps, double ms) {
    traps->due_at = ms < 0 ? 0 : GetCurrentTimestamp() + (int64)(Min(ms, 1e12) * 1000) + 1;
    if (ms < 0)
        unspring(traps);
    schedule(traps);
}

void traps_lift(Traps *traps) {
    if (innermost != traps)
        return;
    disable_timeout(timer, false);
    unspring(traps);
    innermost = traps->outer;
    schedule(traps->outer);
}

void traps_stop_instruments(const Traps *traps) {
    for (int i = 0; i < traps->count; i++)
        traps->all[i].node->instrument = NULL;
}
