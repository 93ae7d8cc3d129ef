#include "shim/trial/subtransaction.h"

#include "access/xact.h"
#include "utils/backend_status.h"

Subtransaction subtransaction_begin(void) {
    Subtransaction subtransaction = {CurrentMemoryContext, CurrentResourceOwner,
                                     GetCurrentTransactionNestLevel()};

    if (MyBEEntry != NULL) {
        subtransaction.progress_command = MyBEEntry->st_progress_command;
        subtransaction.progress_target = MyBEEntry->st_progress_command_target;
    }
    HOLD_INTERRUPTS();
    BeginInternalSubTransaction(NULL);
    RESUME_INTERRUPTS();
    MemoryContextSwitchTo(subtransaction.context);
    return subtransaction;
}

ErrorData *subtransaction_catch(const Subtransaction *subtransaction) {
    MemoryContextSwitchTo(subtransaction->context);

    ErrorData *error = CopyErrorData();

    FlushErrorState();
    return error;
}

static void return_to_caller(const Subtransaction *subtransaction) {
    MemoryContextSwitchTo(subtransaction->context);
    CurrentResourceOwner = subtransaction->owner;
}

static void release(const Subtransaction *subtransaction) {
    HOLD_INTERRUPTS();
    ReleaseCurrentSubTransaction();
    RESUME_INTERRUPTS();
    return_to_caller(subtransaction);
}

/* Any rollback ends the progress report of a COPY around us, but leaves its counters. */
static void resume_progress(const Subtransaction *subtransaction) {
    volatile PgBackendStatus *status = MyBEEntry;

    PGSTAT_BEGIN_WRITE_ACTIVITY(status);
    status->st_progress_command = subtransaction->progress_command;
    status->st_progress_command_target = subtransaction->progress_target;
    PGSTAT_END_WRITE_ACTIVITY(status);
}

void subtransaction_roll_back(const Subtransaction *subtransaction) {
    HOLD_INTERRUPTS();
    while (GetCurrentTransactionNestLevel() > subtransaction->outer_level)
        RollbackAndReleaseCurrentSubTransaction();
    RESUME_INTERRUPTS();
    return_to_caller(subtransaction);
    if (subtransaction->progress_command != PROGRESS_COMMAND_INVALID)
        resume_progress(subtransaction);
}

ErrorData *subtransaction_run(void (*work)(void *), void *argument, bool keeps) {
    const Subtransaction subtransaction = subtransaction_begin();
    ErrorData *volatile error = NULL;

    PG_TRY();
    {
        work(argument);
        if (keeps)
            release(&subtransaction);
    }
    PG_CATCH();
    { error = subtransaction_catch(&subtransaction); }
    PG_END_TRY();
    if (error != NULL || !keeps)
        subtransaction_roll_back(&subtransaction);
    return error;
}
