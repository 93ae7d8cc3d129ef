/* Times guarded work, and stops it at its limit or when it meets a lock. */
#pragma once

#include "shim/base/compat.h"

#include "border/check.h"

typedef struct Meter {
    double limit_ms;
    double deadline_ms; /* how far waits for a CPU may stretch the limit */
    bool may_wait;      /* for a lock */
    MarginTrial *trial; /* gets the time and the buffers, and the ending MARGIN_BLOCKED */
    double most_reads;  /* 0 sets no limit */
} Meter;

/* In the work's subtransaction, whose lock_timeout it may change. */
void meter_start(const Meter *request);
/* What the work does from here on is neither timed nor limited. It may be called again. */
void meter_stop(void);
bool meter_runs(void);

/* What this process's trials have waited for a page from outside shared_buffers, on average. */
double meter_read_ms(void);
