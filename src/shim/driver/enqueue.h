/* Hands a statement to the background worker. */
#pragma once

#include "shim/statement/sample.h"
#include "shim/store/shared.h"

/* Returns MARGIN_QUEUED, or why the worker cannot take the statement. */
MarginObstacle enqueue(const MarginVariantKey *key, const SampleSource *source,
                       const PlannedStmt *stmt, JobKind kind);
/* The same from the executor, which has the statement's text but no longer its parse tree. */
bool enqueue_executed(const MarginVariantKey *key, const QueryDesc *desc, int cursor_options,
                      JobKind kind);
