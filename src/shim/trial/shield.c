#include "shim/trial/shield.h"

#include "access/xact.h"
#include "access/xlog.h"

#include "shim/trial/guard.h"
#include "shim/trial/interrupts.h"
#include "shim/trial/subtransaction.h"

/* Sets *stopped if the work had to make way for a recovery conflict. */
static ErrorData *attempt_on_standby(void (*work)(void *), void *argument, bool *stopped) {
    ErrorData *volatile error = NULL;

    interrupts_watch();
    PG_TRY();
    {
        CHECK_FOR_INTERRUPTS(); /* any that came before we watched */
        error = subtransaction_run(work, argument, true);
    }
    PG_FINALLY();
    { *stopped = interrupts_unwatch(); }
    PG_END_TRY();
    interrupts_pass_on(error);
    return error;
}

ErrorData *shield_attempt(void (*work)(void *), void *argument) {
    bool stopped = false;
    ErrorData *error = RecoveryInProgress() ? attempt_on_standby(work, argument, &stopped)
                                            : subtransaction_run(work, argument, true);

    if (error != NULL && guard_is_interruption(error->sqlerrcode) &&
        !(stopped && interrupts_is_cancel(error)))
        ReThrowError(error);
    return error;
}

/* An error's message may quote a value, so only its code is logged. */
bool shield_run(void (*work)(void *), void *argument) {
    if (IsInParallelMode())
        return false;

    ErrorData *error = shield_attempt(work, argument);

    if (error == NULL)
        return true;
    ereport(DEBUG1, errmsg_internal("pg_margin left the statement alone after error %s in %s",
                                    unpack_sql_state(error->sqlerrcode), error->funcname ?: "?"));
    FreeErrorData(error);
    return false;
}
