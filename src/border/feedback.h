/* What an execution teaches. */
#pragma once

#include "border/check.h"

MARGIN_BEGIN_C

#define MARGIN_FILTER_WORDS 16

typedef enum MarginOrigin { MARGIN_PLANNER, MARGIN_OWN_CHOICE, MARGIN_LENT_CHOICE } MarginOrigin;

typedef struct MarginExecution {
    uint64_t variant_key;
    MarginOrigin origin;
    MarginEnding ending; /* MARGIN_CUT_OFF: canceled or timed out */
    uint32_t shape;      /* 0 when the planning was not looked at */
    uint32_t band;
    double cost;
    double estimated_rows;
    double ms;
    double rows;
    double buffers;
    bool stopped_early;
    int64_t now;
} MarginExecution;

typedef struct MarginLesson {
    double saved_ms;
    bool teaches_role; /* pass the execution to margin_role_learn */
    bool ends_rest;    /* margin_is_at_rest may no longer hold where it did */
} MarginLesson;

/* Time at work: what a lock or a slow client adds is left out. io_ms is negative if not timed. */
double margin_work_ms(double elapsed_ms, double cpu_ms, int workers, double reads, double io_ms);
bool margin_ran_long(const MarginSettings *settings, double ms);
/* variant is NULL when these constants have none. */
MarginLesson margin_record_execution(const MarginSettings *settings, const MarginRole *role,
                                     MarginClass *class_, MarginVariant *variant,
                                     const MarginExecution *execution);
void margin_role_learn(MarginRole *role, double cost, double ms);
/* Keeps the sizes of the relations and joins that a run with row counts read whole. */
void margin_record_sizes(MarginVariant *variant, const MarginPlan *counted);
/* Counts a call that on_violation = error kept from running. */
void margin_record_refused_call(MarginClass *class_, MarginVariant *variant, int64_t now);
/* Whether to write a LOG entry now; if so, the next is held back for the interval. */
bool margin_take_log_turn(MarginClass *class_, double interval_ms, int64_t now);

/* A Bloom filter of variant keys. */
typedef struct MarginKeyFilter {
    uint64_t words[MARGIN_FILTER_WORDS];
} MarginKeyFilter;

void margin_filter_add(MarginKeyFilter *filter, uint64_t variant_key);
/* Adds the constants that have no variant yet and ran long last time. */
void margin_filter_add_recent(MarginKeyFilter *filter, const MarginSettings *settings,
                              const MarginClass *class_);
bool margin_filter_may_hold(const MarginKeyFilter *filter, uint64_t variant_key);

bool margin_is_routine(const MarginSettings *settings, const MarginExecution *execution);
bool margin_is_hot(const MarginClass *class_);
/* Nothing is due, and the planner's plan is the one to run. Without a variant, this speaks for all
 * constants that have none and have not run long. */
bool margin_is_at_rest(const MarginSettings *settings, const MarginMemory *memory,
                       const MarginOccasion *occasion);
/* Adds routine executions that were only counted. variant is NULL for constants that have none. */
void margin_record_routine(MarginClass *class_, MarginVariant *variant, uint32_t calls, double ms);

MARGIN_END_C
