#include "shim/worker/connect.h"

#include "postmaster/bgworker.h"

#include "shim/base/scope.h"
#include "shim/trial/guard.h"

static emit_log_hook_type next_log;

/* To be sent away, or to meet a lock or a database that has gone, is no fault: the work is taken up
 * again later. Such a line would page someone. */
static void keep_routine_out_of_log(ErrorData *error) {
    if (error->elevel >= ERROR && error->elevel < PANIC &&
        (guard_is_interruption(error->sqlerrcode) ||
         error->sqlerrcode == ERRCODE_UNDEFINED_DATABASE ||
         (error->elevel == FATAL && error->sqlerrcode == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE)))
        error->output_to_server = false;
    else if (next_log != NULL)
        next_log(error);
}

void worker_keep_routine_out_of_log(void) {
    if (emit_log_hook != keep_routine_out_of_log)
        next_log = emit_log_hook;
    emit_log_hook = keep_routine_out_of_log;
}

/* What is configured for the users' transactions must not end ours, or hold them up. */
void worker_connect(Oid dbid, const char *lock_timeout) {
    const char *const overrides[][2] = {{"default_transaction_isolation", "read committed"},
                                        {"synchronous_commit", "local"},
                                        {"statement_timeout", "0"},
                                        {"transaction_timeout", "0"},
                                        {"lock_timeout", lock_timeout}};

    scope.in_worker = true;
    worker_keep_routine_out_of_log();
    for (size_t i = 0; i < lengthof(overrides); i++)
        if (GetConfigOption(overrides[i][0], true, false) != NULL)
            SetConfigOption(overrides[i][0], overrides[i][1], PGC_SUSET, PGC_S_OVERRIDE);
    BackgroundWorkerInitializeConnectionByOid(dbid, InvalidOid, 0);
}
