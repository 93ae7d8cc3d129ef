/* Why estimates failed. */
#pragma once

#include "border/plan.h"

MARGIN_BEGIN_C

typedef struct MarginSurprise {
    int node;
    bool late_match; /* a walk that was to stop early went on and on */
    double expected_rows;
    double actual_rows;
} MarginSurprise;

/* What the statistics say of the table under a surprising scan. */
typedef struct MarginStatisticsFacts {
    bool analyzed;
    double page_growth;    /* since ANALYZE, as a fraction */
    double rewritten_rows; /* updated or deleted since then, as a fraction */
    int filtered_columns;
    bool has_extended_statistics;
    bool has_missing_value;
    double assumed_rows; /* for that value */
} MarginStatisticsFacts;

typedef enum MarginCause {
    MARGIN_STALE_STATISTICS = 1,
    MARGIN_MISSING_VALUE = 2,
    MARGIN_CORRELATED_COLUMNS = 4,
    MARGIN_LATE_MATCH = 8
} MarginCause;

/* The scans whose rows were far from their estimate, worst first. Negative: out of memory. */
int margin_find_surprises(const MarginPlan *counted, MarginSurprise *out, int capacity);
/* What a node of a counted run does that no rival mends. */
typedef enum MarginHabit {
    MARGIN_NO_HABIT,
    MARGIN_SCANS_PER_ROW, /* a subquery's sequential scan */
    MARGIN_JUST_SPILLS    /* a sort or a hash */
} MarginHabit;

MarginHabit margin_habit_of(const MarginSettings *settings, const MarginPlan *counted, int node);
/* The work_mem that a sort or a hash would need, in bytes. */
double margin_work_mem_needed(const MarginSettings *settings, const MarginNode *node);

/* A set of MarginCause. */
unsigned margin_causes(const MarginSurprise *surprise, const MarginStatisticsFacts *facts);

MARGIN_END_C
