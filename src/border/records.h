/* What is remembered of roles, classes and variants. Times of day are in microseconds. A field
 * outlives a restart if core/memory/saved_fields.h lists it. */
#pragma once

#include "border/plan.h"

MARGIN_BEGIN_C

#define MARGIN_MAX_CANDIDATES 48
#define MARGIN_RECENT_CONSTANTS 24
#define MARGIN_BANDS 6
#define MARGIN_OBSERVED_SIZES 6
#define MARGIN_OVERRAN_SHAPES 4
#define MARGIN_KNOWN_PLANS 4

/* How well costs predict times for one role in one database. */
typedef struct MarginRole {
    double samples;
    double log_scale;    /* of milliseconds per unit of cost, less the prior */
    double spread;       /* mean absolute error of the logarithm */
    double bounds_raced; /* summed over the ties that trials have settled */
    double gaps_found;   /* the shares of their time that those could save */
    double balance_ms;   /* what its runs have earned for rescues, less those in vain; not saved */
} MarginRole;

typedef struct MarginRuns {
    int64_t calls;
    double total_ms;
    float least_ms; /* over the last few calls */
    float last_ms;
    float buffers;
    float row_error;
    uint32_t rescued;   /* in a row, and so only lower bounds */
    float timed_out_ms; /* the timeout that has ended one, if none has finished since */
    /* A hash of that call's custom settings, which may name a tenant. It is not saved. */
    uint32_t timed_out_session;
} MarginRuns;

/* Constants that ran long and have no variant yet. */
typedef struct MarginRecent {
    uint64_t variant;
    MarginRuns runs;
} MarginRecent;

/* The latest run with JIT. */
typedef struct MarginCompiled {
    uint32_t shape;
    float compile_ms;
    float total_ms;
} MarginCompiled;

/* Runs that rivals did not help are left alone until they have paid for the rivals' turns. */
typedef struct MarginBackOff {
    float run_ms;  /* the longest of them */
    float owed_ms; /* negative after rescues */
} MarginBackOff;

/* Stands in for constants that do not repeat, so that they need no search of their own. */
typedef struct MarginBand {
    uint64_t sample; /* the variant checked last, or the one that lends its verdict */
    int64_t calls;
    int64_t next_check;
    uint32_t key;
    uint32_t winner_shape;
    uint32_t wins; /* races in a row that winner_shape won, each on other constants */
    uint32_t strikes;
    float stake_share;
    float fastest_default_ms;
    float usual_default_ms;
    float usual_winner_ms; /* in its races, rescues and loans, with any rescue from it */
    uint32_t checks;
    MarginCompiled compiled;
    double total_ms;        /* of its calls that have no variant */
    double raced_ms;        /* what the default plan took in its settled checks */
    double gained_ms;       /* and what their winners saved of that */
    MarginBackOff back_off; /* not saved */
} MarginBand;

/* A plan that has been good for some call of its class. */
typedef struct MarginKnownPlan {
    MarginRecipe recipe; /* empty if it was the planner's own */
    MarginOutline outline;
    float ms;
    uint32_t score;       /* its late rescues less its late misses */
    uint32_t statistics;  /* under which the planner last made it */
    uint32_t coexists;    /* it has made another under the same, for other constants */
    uint32_t was_default; /* it has finished as the planner's own, and no run has outlasted its turn
                             since */
} MarginKnownPlan;

typedef struct MarginKnownPlans {
    MarginKnownPlan plans[MARGIN_KNOWN_PLANS]; /* the latest first */
} MarginKnownPlans;

/* What trials have shown of one plan. */
typedef struct MarginEvidence {
    uint32_t shape;
    float ms; /* the best time, or a lower bound while finished is 0 */
    uint8_t runs;
    uint8_t finished;
    uint8_t failed;
    uint8_t warmed; /* it has had its second chance after a run on a cold cache */
} MarginEvidence;

/* What finds a class's pins again, when its query id has changed. */
typedef struct MarginPinLookup {
    uint64_t wording; /* a hash of its text without the constants, and of its tables' names */
    uint64_t aliases; /* a hash, which is quicker to get than the wording */
} MarginPinLookup;

/* Whether a pin for any constants on the one would be followed by the other. */
static inline bool margin_is_alike(const MarginPinLookup *one, const MarginPinLookup *other) {
    return one->wording != 0 && one->wording >> 32 == other->wording >> 32;
}

/* The calls whose default plan never ran to its end, since their saving was last settled. */
typedef struct MarginUntimed {
    double calls;
    double ms;
    double calls_since_request; /* to the worker, for a time */
    float default_ms;           /* for such calls; a lower bound while timings is 0 */
    uint32_t timings;
    uint32_t requests;
} MarginUntimed;

/* How a caller takes its rows. Only one that takes all at once gets parallel workers. */
typedef enum MarginReading {
    MARGIN_READS_AT_ONCE,
    MARGIN_READS_BY_COUNT,
    MARGIN_READS_IN_PARTS /* and may come back for more */
} MarginReading;

typedef struct MarginClass {
    int64_t calls;
    double total_ms;
    double stake_ms;
    double race_ms;
    int64_t first_seen;
    int64_t last_seen;
    int64_t last_logged;
    uint64_t pinned_variant; /* the key of its pin for any constants */
    uint64_t rows_wanted;    /* where the caller stopped reading; 0 if it read all */
    uint32_t checks;
    uint32_t races;
    float gap_sum; /* of the share of time that each race saved */
    float search_ms;
    float error;
    uint32_t ran_long;       /* since it was last planned with care */
    float canceled_spare_ms; /* the budget after a canceled check, for the next canceled_calls */
    uint32_t canceled_calls;
    MarginRecent recent[MARGIN_RECENT_CONSTANTS];
    MarginBand bands[MARGIN_BANDS];
    /* Plans whose trial could not be stopped in time. */
    uint32_t overran_shapes[MARGIN_OVERRAN_SHAPES];
    MarginKnownPlans known;

    double learning_ms; /* searches and trials in its callers' time */
    double saved_ms;    /* as measured */
    double estimated_ms;
    double lost_ms;
    double worker_ms;
    MarginUntimed untimed;
    uint64_t cure_variant; /* the latest whose advice has a cure, until that is applied */
    int64_t rescues;
    float usual_ms; /* of its late calls, and under a pin of those before it */
    float planning_ms;
    MarginBackOff back_off;
    MarginPinLookup lookup;
    /* The next seven are not saved. */
    int64_t queued_at;             /* when its job went to the worker; 0 if it has none */
    float queued_ms;               /* what that job's call took */
    uint32_t calm_calls;           /* routine ones, since something happened */
    float quick_sample_ms;         /* of the quickest call that has been kept, to try a pin on */
    uint8_t mode;                  /* MarginMode, of its latest call */
    uint8_t hindrance;             /* MarginHindrance, of its latest that overran */
    uint8_t stays_in_session;      /* until its next check, as the worker could not take it */
    uint8_t is_irrevocable;        /* a run has come to where no other plan could take over */
    uint8_t reading;               /* MarginReading */
    uint8_t keyed_by_whole_values; /* its variant keys hash large parameters whole, as 1.0 did */
} MarginClass;

/* One climb of the ladder, and the rival that decided it. Times are 0 when not measured. */
typedef struct MarginFinding {
    uint32_t outcome;  /* MarginOutcome */
    uint32_t obstacle; /* MarginObstacle */
    double margin;
    double bound;
    double cost;
    double rival_cost;
    double io_bytes;
    double rival_io_bytes;
    float penalty;
    float rival_penalty;
    float default_ms;
    float rival_ms;
    float discount; /* the part of an unsettled tie's bound that races have shown to be harmless */
} MarginFinding;

typedef struct MarginChoice {
    MarginRecipe recipe;
    MarginOutline outline;
    MarginRuns runs;
    double saved_ms;
    double lost_ms;
    int64_t decided_at;
    uint64_t statistics; /* at a freeze of the planner's own plan */
    uint64_t lapse;      /* MarginLapse, of a pin */
    uint32_t state;      /* MarginState */
    uint32_t grounds;    /* MarginGrounds */
    float replaced_ms;
    float winner_ms;
    uint32_t slow_runs; /* in a row */
    uint32_t strikes;
} MarginChoice;

typedef struct MarginSize {
    MarginRelations relation;
    double rows;
} MarginSize;

typedef enum MarginSample {
    MARGIN_OWN_SAMPLE,
    MARGIN_LOST_SAMPLE,    /* it was loaded without its constants */
    MARGIN_BORROWED_SAMPLE /* a pin for any constants has since taken those of another call */
} MarginSample;

/* A class with one set of constants and planner settings; or a pin, which begins as one. */
typedef struct MarginVariant {
    MarginRuns runs; /* of the planner's plan */
    MarginSight sight;
    MarginOutline outline;
    MarginFinding finding; /* under the learned bounds */
    MarginFinding alarm;   /* under the configured bounds: what on_violation acts on */
    MarginChoice choice;
    MarginOutline allowed; /* by a freeze: the planner's plans for all constants, as they were */
    MarginEvidence evidence[MARGIN_MAX_CANDIDATES];
    MarginSize sizes[MARGIN_OBSERVED_SIZES];

    int64_t calls;
    int64_t rescues;
    int64_t checked_at_call;
    int64_t rest_until_call; /* no race before this, after a withdrawal */
    int64_t last_seen;
    int64_t queued_at;
    uint64_t settings;  /* the planner's, as they are in its key */
    uint64_t constants; /* a hash that, unlike its key, is the same on any server; or 0 */
    double ms_since_check;
    double lifetime_spent_ms;
    float spent_ms;   /* on the present evidence */
    float search_ms;  /* of the last search */
    float needed_ms;  /* to take an open race further; 0 when it is closed */
    float best_ms;    /* of the running plan since the check */
    float next_reach; /* the bounds, as ratios, at which another rival comes in */
    float next_io_reach;
    float barred_ms; /* what barred_shape took when it really ran */
    uint32_t barred_shape;
    uint32_t policy;
    uint32_t epoch;
    uint32_t renewals;
    uint32_t offline_obstacle; /* MarginObstacle */
    uint8_t raced;

    uint8_t stale; /* times have drifted: the evidence is void */
    uint8_t wants_sizes;
    uint8_t awaits_planning; /* it has been pinned since its statement last came */
    uint8_t sample;          /* MarginSample; not saved */
    uint8_t sizes_changed;
} MarginVariant;

/* The server's allowance for trials: a token bucket. */
typedef struct MarginAllowance {
    double owed_ms;
    int64_t updated_at;
} MarginAllowance;

/* Times are PostgreSQL timestamps, in microseconds. A negative spent_ms gives time back. */
double margin_allowance_left(const MarginAllowance *allowance, double share, double burst_ms,
                             int64_t now);
void margin_allowance_spend(MarginAllowance *allowance, double share, double spent_ms, int64_t now);

double margin_role_bound(const MarginSettings *settings, const MarginRole *role);
double margin_role_ms_per_cost(const MarginRole *role);
/* A held plan's replaced_ms is a limit, not a measurement. */
static inline bool margin_knows_replaced_time(const MarginChoice *choice) {
    return choice->replaced_ms > 0 && (choice->winner_ms > 0 || choice->grounds == MARGIN_FORCED);
}

static inline bool margin_has_lapsed(const MarginChoice *choice) {
    return choice->state == MARGIN_PINNED && choice->lapse != MARGIN_NO_LAPSE;
}

/* Why it is in its state, or why its pin has lapsed. */
const char *margin_choice_reason(const MarginChoice *choice);
double margin_variant_stake_ms(const MarginVariant *variant);
double margin_variant_slowdown(const MarginVariant *variant); /* 0 when not measured */

MARGIN_END_C
