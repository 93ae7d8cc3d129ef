/* While the worker has a job, a timer looks out for those that it should give way to. */
#pragma once

#include "shim/store/store.h"

/* It cancels the job for DDL that waits, and asks it to end soon when the CPUs stay busy. */
void lookout_start(const Job *job);
/* After the timeouts have been disabled. Charges the job's role, and sets the rest. */
void lookout_stop(const Job *job);

/* Returns once the rest is over or the CPUs are free. */
void lookout_await_turn(void);
