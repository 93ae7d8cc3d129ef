/* Records an execution in the store, and acts on what it changed. */
#pragma once

#include "shim/statement/plan_tag.h"

typedef struct Execution {
    PlanTag tag;
    MarginVariantKey key;
    MarginExecution facts;
    double first_pause_ms;
    uint64 began_at;           /* a moment of catalog_changes_now() */
    MarginHindrance hindrance; /* why it was not rescued, should it have overrun */
} Execution;

void learn_begin(Execution *execution, const PlanTag *tag, const PlannedStmt *running,
                 PlannedStmt *cached);
/* finished is NULL unless the run has just reached its end; without it no catalog is read. */
void learn_from(Execution *execution, QueryDesc *finished);

/* ExecutorEnd is not called after an error, and those executions matter most. A check that is
 * canceled must not be begun in the same way again. Both are recorded by learn_after_abort. */
void learn_later(const Execution *execution);
void learn_check_begins(const MarginVariantKey *key);
void learn_check_ends(void);
void learn_after_abort(void);
