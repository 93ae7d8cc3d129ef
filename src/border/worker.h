/* What the background worker takes first, and when it gives way. */
#pragma once

#include "border/records.h"

MARGIN_BEGIN_C

/* What a race of this class may be expected to save for its price, for ranking its jobs. */
double margin_promise_of(const MarginClass *class_);

/* The processes that want a CPU at one moment. */
typedef struct MarginLoad {
    int cpus;
    bool are_threads; /* two of them make a core */
    int callers;
    int helpers; /* the callers' parallel workers */
    int ours;
} MarginLoad;

/* The time that callers lose for each millisecond of a job. */
double margin_contention(const MarginLoad *load);
/* A role's balance pays for that while callers are few. One that is resting must have saved up. */
bool margin_cpus_are_busy(const MarginLoad *load, double balance_ms, bool is_resting);
/* None is free. A job that its role pays for waits, since a free CPU costs callers far less. */
bool margin_cpus_are_full(const MarginLoad *load);
/* Jobs have a small share of busy CPUs. This takes a job's time from it, and says if it is spent.
 */
bool margin_job_gives_way(MarginAllowance *share, const MarginLoad *load, double ms, int64_t now);
/* Until that share is whole again. The rest ends early when the CPUs are not busy. */
double margin_rest_ms(const MarginAllowance *share, const MarginLoad *load);

MARGIN_END_C
