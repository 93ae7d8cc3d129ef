/*
 * Stands between a plan and its caller for one ExecutorRun. It holds back the first rows, and until
 * it lets one through the plan can be paused and another can take over. It takes the place of the
 * plan's top node, so all that is above, other extensions' hooks included, sees one ordinary run.
 */
#pragma once

#include "shim/trial/takeover.h"
#include "shim/trial/traps.h"

typedef struct Gate {
    Traps traps;
    /* Called at each pause. It returns the ms until the next, or GATE_NEVER or GATE_GIVE_UP. */
    double (*on_pause)(void *owner, PlanState *node);
    /* Called once the plan has been given up. */
    Takeover *(*take_over)(void *owner);
    /* Called after each row from the first batch on. Rows past work_mem are never held. */
    bool (*holds_on)(void *owner, int rows);
    void *owner;
    bool pauses_at_last; /* before it lets the rows go */
    double first_pause_ms;

    bool is_last_pause;
    MarginHindrance hindrance; /* what kept it from pausing, if anything */
    bool ends_holding;         /* a volatile function may change how a held row is printed */
    Takeover *takeover;

    PlanState *root;
    ExecProcNodeMtd root_function;
    struct Gate *outer;
    sigjmp_buf way_out;
    sigjmp_buf *exception_stack;
    ErrorContextCallback listener;
    uint64 count;
    List *rows; /* of MinimalTuple */
    int rows_passed;
    bool has_held;
    bool may_pause;
    bool exhausted;
    TupleTableSlot *slot;
} Gate;

#define GATE_NEVER (-1)
#define GATE_GIVE_UP (-2)

/* Set the fields from on_pause to first_pause_ms. count is ExecutorRun's. */
void gate_open(Gate *gate, QueryDesc *desc, uint64 count);
/* Also after an error. */
void gate_close(Gate *gate);
