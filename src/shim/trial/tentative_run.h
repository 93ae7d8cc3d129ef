/*
 * A real run of a plan that only reads, and that may fail where the default plan would not. It is
 * in a subtransaction, which writes nothing and so takes no id, and its rows are held back. After
 * an error another plan can start in the same QueryDesc.
 */
#pragma once

#include "shim/base/compat.h"

#include "utils/resowner.h"

typedef struct TentativeRun {
    /* Has all that the executor holds, so that a rollback frees it. Each call of the executor
     * must be made under it, from ExecutorStart on. NULL once the run has failed. */
    ResourceOwner owner;
    Oid userid;      /* who has started it, and may not be who fetches */
    bool may_stream; /* once it has many rows, it is not expected to fail any more */
} TentativeRun;

/* Returns the owner to go back to. */
ResourceOwner tentative_run_enter(TentativeRun *tentative);
void tentative_run_begin(TentativeRun *tentative);

/* `run` calls ExecutorRun. Returns the error that ended it, unless rows have gone out or the
 * statement was interrupted, when that is raised. */
ErrorData *tentative_run(TentativeRun *tentative, QueryDesc *desc, void (*run)(void *),
                         void *argument);

/* After such an error. The old executor's own memory lasts as long as the new one. */
void tentative_run_restart(const TentativeRun *tentative, QueryDesc *desc, PlannedStmt *stmt,
                           int flags);

/* After ExecutorEnd. */
void tentative_run_end(ResourceOwner owner);
