/* What a class's callers have gained and lost by us, and the same for the server by the hour. */
#pragma once

#include "border/records.h"

MARGIN_BEGIN_C

#define MARGIN_HOURS (7 * 24)

typedef struct MarginSavings {
    double saved_ms;
    double estimated_ms; /* the part of that which goes by the default plan's time on other calls */
    double lost_ms;
    double spent_ms; /* by callers, on searches and trials */
    double worker_ms;
} MarginSavings;

MarginSavings margin_savings_of(const MarginClass *class_);
/* What a change in them adds to its role's balance. */
double margin_role_earnings_ms(const MarginSavings *before, const MarginSavings *after);
/* Some of its calls were faster than a default plan that has never been seen to finish. */
bool margin_savings_are_lower_bound(const MarginClass *class_);

/* The worker has run the default plan for one of its calls. */
void margin_record_default_time(MarginClass *class_, double ms, bool finished);

/* Such a run need not wait for the CPUs to be free. */
bool margin_timing_is_paid_for(const MarginClass *class_);

/* What is still at stake in its calls that have no variant. */
double margin_stake_of_bands_ms(const MarginClass *class_);
/* What a cure would have saved of the class's calls so far. */
double margin_cure_saving_ms(const MarginClass *class_, bool is_index);

typedef struct MarginHour {
    int64_t start; /* 0: unused */
    MarginSavings savings;
} MarginHour;

/* Adds after - before to the hour that `at` is in, which takes the place of that a week before. */
void margin_add_to_hour(MarginHour hours[MARGIN_HOURS], int64_t at, const MarginSavings *before,
                        const MarginSavings *after);
bool margin_hour_is_recent(const MarginHour *hour, int64_t now);

MARGIN_END_C
