/* The words of the views and messages, and the settings. Append to an enumeration, never reorder:
 * its numbers are saved. */
#pragma once

#include "border/linkage.h"

MARGIN_BEGIN_C

typedef enum MarginMode { MARGIN_OFF, MARGIN_OBSERVE, MARGIN_ADVISE, MARGIN_RESOLVE } MarginMode;

typedef enum MarginRunner { MARGIN_SESSION, MARGIN_BACKGROUND, MARGIN_AUTO } MarginRunner;

typedef enum MarginOutcome {
    MARGIN_UNCHECKED,
    MARGIN_ONLY,
    MARGIN_CLEAR,
    MARGIN_TIEBREAK,
    MARGIN_MEASURED,
    MARGIN_INDISTINGUISHABLE,
    MARGIN_UNDECIDED,
    MARGIN_OUTCOMES
} MarginOutcome;

/* Why no trial settled a tie. */
typedef enum MarginObstacle {
    MARGIN_NO_OBSTACLE,
    MARGIN_OBSERVING,
    MARGIN_EXPLAINING,
    MARGIN_NO_BUDGET,
    MARGIN_SERIALIZABLE,
    MARGIN_NO_SNAPSHOT,
    MARGIN_CURSOR,
    MARGIN_GENERIC_PLAN,
    MARGIN_HINTED,
    MARGIN_REJECTED_BY_USER,
    MARGIN_MODIFIES_DATA,
    MARGIN_LOCKS_ROWS,
    MARGIN_VOLATILE,
    MARGIN_DEFAULT_FAILED,
    MARGIN_NOT_WORTH_IT,
    MARGIN_SHARE_SPENT,
    MARGIN_BUDGET_SPENT,
    MARGIN_TEMPORARY_TABLE,
    MARGIN_NO_WORKER,
    MARGIN_NOT_REPLAYABLE,
    MARGIN_QUEUED,
    MARGIN_TRANSITION_TABLE,
    MARGIN_MET_LOCK,
    MARGIN_OVERRAN,
    MARGIN_OTHER_ROWS,
    MARGIN_LEARNING,
    MARGIN_NONE_FASTER,
    MARGIN_REVIEW_BUDGET_SPENT,
    MARGIN_ORDER_MATTERS,
    MARGIN_TIED_PAGE,
    MARGIN_UNCOMMITTED_ROWS,
    MARGIN_CPUS_BUSY,
    MARGIN_OBSTACLES
} MarginObstacle;

/* The standing of a plan that was chosen over the planner's. */
typedef enum MarginState {
    MARGIN_NO_CHOICE,
    MARGIN_PROBATION,
    MARGIN_CONFIRMED,
    MARGIN_PINNED,
    MARGIN_HELD,      /* the stable default, after new statistics */
    MARGIN_PREFERRED, /* by fallback = io or by eager_penalty */
    MARGIN_PROPOSED,  /* by a review; runs only once pinned */
    MARGIN_SUSPENDED,
    MARGIN_WITHDRAWN,
    MARGIN_REJECTED,
    MARGIN_STATES
} MarginState;

/* Why a choice is in its state. */
typedef enum MarginGrounds {
    MARGIN_WON_TRIAL,
    MARGIN_IMPORTED,
    MARGIN_WAS_RUNNING,
    MARGIN_FEWER_BYTES,
    MARGIN_LESS_EAGER,
    MARGIN_RAN_SLOWER,
    MARGIN_WAS_CANCELED,
    MARGIN_RAISED_ERROR,
    MARGIN_READ_IN_PART,
    MARGIN_NO_LONGER_PLANNED,
    MARGIN_PLANNER_AGREES,
    MARGIN_LOST_TRIAL,
    MARGIN_BY_USER,
    MARGIN_RESCUED,
    MARGIN_OVERTAKEN,
    MARGIN_COMPILED_IN_VAIN,
    MARGIN_FORCED,
    MARGIN_FROZEN,
    MARGIN_AWAITS_PIN,
    MARGIN_DEFAULT_ANSWERED,
    MARGIN_GROUNDS
} MarginGrounds;

/* Why a pinned plan could not be made at the latest planning. */
typedef enum MarginLapse {
    MARGIN_NO_LAPSE,
    MARGIN_INDEX_GONE,
    MARGIN_TURNED_OFF,
    MARGIN_NOT_POSSIBLE,
    MARGIN_LAPSES
} MarginLapse;

/* Why a planning was not checked. */
typedef enum MarginSkip {
    MARGIN_SKIP_NONE,
    MARGIN_SKIP_BELOW_THRESHOLDS,
    MARGIN_SKIP_NO_USER_TABLE,
    MARGIN_SKIP_INTERNAL,
    MARGIN_SKIP_EXCLUDED,
    MARGIN_SKIP_FOREIGN_TABLE,
    MARGIN_SKIP_CURRENT_OF,
    MARGIN_SKIP_STATEMENT_TOO_LARGE,
    MARGIN_SKIP_TOO_MANY_RELATIONS,
    MARGIN_SKIP_PLAN_TOO_LARGE,
    MARGIN_SKIP_PLANNING_TOO_SLOW,
    MARGIN_SKIP_DISABLED_NODE,
    MARGIN_SKIP_NO_PERMISSION,
    MARGIN_SKIP_BUSY,
    MARGIN_SKIP_SEARCH_FAILED,
    MARGIN_SKIP_INEXACT_SCAN,
    MARGIN_SKIP_HYPOTHETICAL_INDEX,
    MARGIN_SKIP_BUDGET_SPENT,
    MARGIN_SKIP_LEARNING_SHARE,
    MARGIN_SKIP_LOCKS_AGAIN,
    MARGIN_SKIPS
} MarginSkip;

/* Why a run that overran was not rescued. */
typedef enum MarginHindrance {
    MARGIN_NO_HINDRANCE,
    MARGIN_NONE_FINISHED,
    MARGIN_UNSAFE_TO_TRY,
    MARGIN_PLAN_IS_FIXED,
    MARGIN_FETCHED_IN_PARTS,
    MARGIN_PARALLEL_PLAN,
    MARGIN_FOREIGN_NODE,
    MARGIN_ROWS_SENT,
    MARGIN_MESSAGE_SENT,
    MARGIN_WAS_QUICK,
    MARGIN_HAD_EFFECT,
    MARGIN_HINDRANCES
} MarginHindrance;

const char *margin_hindrance_name(MarginHindrance hindrance);
const char *margin_hindrance_text(MarginHindrance hindrance);
const char *margin_skip_name(MarginSkip skip);
const char *margin_skip_text(MarginSkip skip);
const char *margin_outcome_name(MarginOutcome outcome);
const char *margin_obstacle_text(MarginObstacle obstacle);
const char *margin_state_name(MarginState state);
const char *margin_grounds_text(MarginGrounds grounds);
const char *margin_lapse_text(MarginLapse lapse);

static inline bool margin_is_violation(MarginOutcome outcome) {
    return outcome >= MARGIN_TIEBREAK;
}

static inline bool margin_is_refusal(MarginOutcome outcome) {
    return outcome >= MARGIN_INDISTINGUISHABLE;
}

/* These take a MarginState as it is saved. */
static inline bool margin_is_verdict(uint32_t state) {
    return state == MARGIN_PROBATION || state == MARGIN_CONFIRMED || state == MARGIN_PINNED;
}

static inline bool margin_steers(uint32_t state) {
    return margin_is_verdict(state) || state == MARGIN_HELD || state == MARGIN_PREFERRED;
}

typedef struct MarginSettings {
    MarginMode mode;
    bool learn_bound;
    bool fall_back_on_io;
    double error_bound;
    double io_error_bound;
    double min_cost;        /* negative: off */
    double min_duration_ms; /* negative: off */
    double trial_budget_ms;
    double search_budget_ms;
    double eager_penalty;
    double eager_min_rows;
    double cpu_tuple_cost;
    double work_mem_bytes;
    double hash_mem_bytes;
    double shared_pages; /* shared_buffers */
    double review_budget_ms;
    double learning_share; /* negative: no limit */
    MarginRunner runner;
    bool rescues;
    bool tells_client;    /* on_violation warns or raises, so an outcome cannot wait */
    bool tells_each_call; /* in the log, to the client or in EXPLAIN */
    bool forces_rescue;
    bool budget_grows; /* with a run that is to be rescued, as nobody has set trial_budget */
} MarginSettings;

MARGIN_END_C
