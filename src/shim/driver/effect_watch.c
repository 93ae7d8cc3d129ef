#include "shim/driver/effect_watch.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "shim/trial/traps.h"

typedef struct Tap {
    PlanState *node;
    ExecProcNodeMtd node_function;
    bool feeds_effect;
    ExprState *results; /* if not NULL, the tap is on these and not on the node */
    ExprStateEvalFunc results_function;
} Tap;

typedef struct Adding {
    EffectWatch *watch;
    bool is_volatile;
} Adding;

static EffectWatch *innermost;

static bool has_effect(const PlanState *node) {
    return IsA(node, ModifyTableState) || IsA(node, LockRowsState);
}

static Tap *find_tap(const EffectWatch *watch, const PlanState *node, const ExprState *results) {
    ListCell *cell;

    foreach (cell, watch->taps) {
        Tap *tap = lfirst(cell);

        if (tap->results == results && (results != NULL || tap->node == node))
            return tap;
    }
    return NULL;
}

static void switch_to(EffectWatch *watch, bool in_effect) {
    if (in_effect && !watch->in_effect)
        watch->entered = stopwatch_lap();
    else if (!in_effect && watch->in_effect)
        stopwatch_set_aside(watch->stopwatch, &watch->entered);
    watch->in_effect = in_effect;
}

static TupleTableSlot *node_tap(PlanState *node) {
    EffectWatch *watch = innermost;
    const Tap *tap = find_tap(watch, node, NULL);
    const bool was_in_effect = watch->in_effect;

    switch_to(watch, has_effect(node));

    TupleTableSlot *slot = tap->node_function(node);

    watch->has_begun |= tap->feeds_effect && !TupIsNull(slot);
    switch_to(watch, was_in_effect);
    return slot;
}

static void note_volatile_result(EffectWatch *watch) {
    watch->has_begun = true;
    if (watch->ends_holding != NULL)
        *watch->ends_holding = true;
}

static Datum results_tap(ExprState *results, ExprContext *context, bool *is_null) {
    results->evalfunc = find_tap(innermost, NULL, results)->results_function;
    note_volatile_result(innermost);
    return results->evalfunc(results, context, is_null);
}

static Tap *add_tap(EffectWatch *watch, Tap tap) {
    watch->taps = lappend(watch->taps, memcpy(palloc(sizeof tap), &tap, sizeof tap));
    return llast(watch->taps);
}

static Tap *tap_node(EffectWatch *watch, PlanState *node) {
    Tap *tap = find_tap(watch, node, NULL);

    if (tap == NULL) {
        tap = add_tap(watch, (Tap){node, node->ExecProcNodeReal});
        traps_replace_function(node, node_tap);
    }
    return tap;
}

static void tap_results(EffectWatch *watch, PlanState *node) {
    ExprState *results = node->ps_ProjInfo != NULL ? &node->ps_ProjInfo->pi_state : NULL;

    if (results == NULL) {
        note_volatile_result(watch);
    } else if (results->evalfunc != results_tap) {
        add_tap(watch, (Tap){node, .results = results, results->evalfunc});
        results->evalfunc = results_tap;
    }
}

static bool add_node(PlanState *node, void *context) {
    const Adding *adding = context;

    if (has_effect(node)) {
        tap_node(adding->watch, node);
        tap_node(adding->watch, outerPlanState(node))->feeds_effect = true;
    }
    /* RETURNING comes after the write. */
    if (adding->is_volatile && !IsA(node, ModifyTableState) &&
        contain_volatile_functions((Node *)node->plan->targetlist))
        tap_results(adding->watch, node);
    return planstate_tree_walker(node, add_node, context);
}

void effect_watch_open(EffectWatch *watch) {
    watch->outer = innermost;
    innermost = watch;
    if (watch->in_effect)
        watch->entered = stopwatch_lap();
}

void effect_watch_add(EffectWatch *watch, PlanState *root, bool is_volatile) {
    MemoryContext caller = MemoryContextSwitchTo(root->state->es_query_cxt);

    add_node(root, &(Adding){watch, is_volatile});
    MemoryContextSwitchTo(caller);
}

void effect_watch_close(EffectWatch *watch) {
    ListCell *cell;

    if (watch->in_effect)
        stopwatch_set_aside(watch->stopwatch, &watch->entered);
    foreach (cell, watch->taps) {
        const Tap *tap = lfirst(cell);

        if (tap->results == NULL)
            traps_replace_function(tap->node, tap->node_function);
        else if (tap->results->evalfunc == results_tap)
            tap->results->evalfunc = tap->results_function;
    }
    innermost = watch->outer;
}
