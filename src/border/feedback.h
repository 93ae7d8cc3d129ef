/* What an execution teaches. */
#pragma once

#include "border/check.h"

MARGIN_BEGIN_C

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
    uint32_t unrecorded; /* the calls like it that it stands for, as a sample of them */
    MarginReading reading;

    bool was_rescued; /* after ms, by a plan that took answer_ms */
    uint32_t rescuer; /* that plan's shape */
    double trial_ms;  /* and what its trial took; 0 if it is the default */
    bool by_default;
    bool outran_rivals;   /* they were tried, and none finished first */
    bool was_irrevocable; /* it came to where no other plan could have taken over */
    double timeout_ms;    /* if that is what ended it */
    uint32_t session; /* for timed_out_session: if it timed out, or its outlook belies its plan */
    double answer_ms;
    MarginOutlook outlook; /* at its last pause, if it was rescued */
    double turns_ms;       /* what its pauses took, but for the turn that answered */
    MarginHindrance hindrance;
    bool was_outrun;   /* a rival finished long before it, but could no longer take over */
    double compile_ms; /* the part of ms that JIT took */

    /* Its plan. */
    bool is_cached;
    bool is_quiet;
    bool is_pinned; /* the variant is then the pin's, whatever the constants */
    bool awaits_values;
    bool is_kept;
    bool wants_sizes;
    bool can_queue;
} MarginExecution;

typedef enum MarginReplan {
    MARGIN_KEEP_PLANS,
    MARGIN_REPLAN_HERE,
    MARGIN_REPLAN_EVERYWHERE
} MarginReplan;

typedef struct MarginLesson {
    double saved_ms;
    double lost_ms;
    double earned_ms; /* for its role's balance */
    bool overran;
    bool probes_next;  /* pause the class's next run at once */
    bool teaches_role; /* pass the execution to margin_role_learn */
    MarginReplan replan;
    bool queue; /* the worker need not wait for a second execution */
    MarginReplan replan_once_queued;
    bool times_default; /* the worker is to, for these constants */
    bool keeps_sample;  /* a pin for any constants is to be tried on them */
} MarginLesson;

/* Time at work: what a lock or a slow client adds is left out. io_ms is negative if not timed, and
 * a read is then taken to have waited as long as read_ms, which is what one of a trial's does. */
double margin_work_ms(double elapsed_ms, double cpu_ms, int workers, double reads, double io_ms,
                      double read_ms);
bool margin_ran_long(const MarginSettings *settings, double ms);

/* Records it. class_ and variant are NULL where the store has none. */
MarginLesson margin_teach(const MarginSettings *settings, const MarginCall *call,
                          const MarginRole *role, MarginClass *class_, MarginVariant *variant,
                          const MarginExecution *execution);
/* For a run that is recorded no further. */
void margin_note_compiling(MarginClass *class_, const MarginExecution *execution);
void margin_role_earn(MarginRole *role, double ms);
void margin_role_learn(MarginRole *role, double cost, double ms);
/* From a finding that trials have settled. */
void margin_role_calibrate(MarginRole *role, const MarginFinding *finding);
/* Keeps the sizes of the relations and joins that a run with row counts read whole. */
void margin_record_sizes(MarginVariant *variant, const MarginPlan *counted);
/* Counts a call that on_violation = error kept from running. */
void margin_record_refused_call(MarginClass *class_, MarginVariant *variant, int64_t now);
/* Whether to write a LOG entry now; if so, the next is held back for the interval. */
bool margin_take_log_turn(MarginClass *class_, double interval_ms, int64_t now);

MARGIN_END_C
