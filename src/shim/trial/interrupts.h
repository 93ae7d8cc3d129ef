/* Stops our own work, and tells that apart from what stops the user's statement. */
#pragma once

#include "shim/base/compat.h"

/* These pairs nest. The second takes our cancel back, and says whether there was one. */
void interrupts_watch(void);
bool interrupts_unwatch(void);
/* Cancels the watched work. It may be called from a signal handler. */
void interrupts_stop_work(void);
bool interrupts_work_is_stopped(void);
/* After unwatching: raises what came for the user meanwhile. error, or NULL, ended the work. */
void interrupts_pass_on(ErrorData *error);
bool interrupts_is_cancel(const ErrorData *error);
