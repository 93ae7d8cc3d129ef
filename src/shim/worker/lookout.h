/* While the worker has a job, a timer looks out for those that it should give way to. */
#pragma once

#include "shim/base/compat.h"

/* It cancels the job for DDL that waits, and asks it to end soon when the CPUs stay busy. */
void lookout_start(void);
/* After the timeouts have been disabled. Sets the rest that the job has cost. */
void lookout_stop(void);

/* Returns once the rest is over or the CPUs are free. */
void lookout_await_turn(void);
