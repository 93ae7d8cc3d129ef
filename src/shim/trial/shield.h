/* Runs our own bookkeeping so that an error in it never fails the user's statement. */
#pragma once

#include "shim/base/compat.h"

/*
 * Runs the work in a subtransaction, in the caller's memory context. Work that succeeds keeps its
 * locks. After an error it is rolled back and the result is false, unless the statement itself was
 * interrupted (a cancel, a timeout, a deadlock, a recovery conflict), which is raised.
 * The work may call shield_run() and guard_run(). In parallel mode it is not run.
 */
bool shield_run(void (*work)(void *argument), void *argument);

/* The same, but it returns the error, or NULL. Not for parallel mode. */
ErrorData *shield_attempt(void (*work)(void *argument), void *argument);
