/* What the background worker takes first, and when it gives way. */
#pragma once

#include "border/records.h"

MARGIN_BEGIN_C

/* What a race of this class may be expected to save, for ranking its jobs. */
double margin_expected_gain_ms(const MarginClass *class_);
/* The share of a job's time that callers lose, while so many other processes want a CPU. */
double margin_contention(int running, int cpus);
/* A role's balance pays for a loss of less than all. One that is resting must have saved up. */
bool margin_cpus_are_busy(double contention, double balance_ms, bool is_resting);
/* These two take the time that jobs have run since the last rest while the CPUs were busy. The rest
 * that follows ends early when they are not. */
bool margin_job_gives_way(double busy_ms);
double margin_rest_after_job_ms(double busy_ms, int cpus);

MARGIN_END_C
