/* A subtransaction that leaves its caller as it found it. No cancel comes while it begins or ends,
 * where a debug message would let one in. */
#pragma once

#include "shim/base/compat.h"

#include "utils/backend_progress.h"
#include "utils/resowner.h"

typedef struct Subtransaction {
    MemoryContext context;
    ResourceOwner owner;
    int outer_level;
    ProgressCommandType progress_command;
    Oid progress_target;
} Subtransaction;

/* The caller's memory context stays current. */
Subtransaction subtransaction_begin(void);
/* For PG_CATCH. The error is copied into the caller's memory context. */
ErrorData *subtransaction_catch(const Subtransaction *subtransaction);
void subtransaction_roll_back(const Subtransaction *subtransaction);

/* Returns the work's error, or NULL. It is rolled back unless it `keeps` what has succeeded. */
ErrorData *subtransaction_run(void (*work)(void *argument), void *argument, bool keeps);
