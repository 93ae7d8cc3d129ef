/*
 * The border between the C shim and the C++ core: plain data and the calls over it.
 *
 * The core never calls back and never throws across this header. A call that needs memory and
 * gets none says so in its result. Calls on records allocate nothing, so they may run under a lock.
 */
#ifndef MARGIN_BORDER_H
#define MARGIN_BORDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Limits ---- */

#define MARGIN_MAX_RELATIONS 64 /* one bit each in a MarginRelations */
#define MARGIN_MAX_PLAN_NODES 2000
#define MARGIN_MAX_CANDIDATES 48
#define MARGIN_MAX_RULES 6
#define MARGIN_RECENT_CONSTANTS 24
#define MARGIN_BANDS 6
#define MARGIN_OBSERVED_SIZES 6
#define MARGIN_FILTER_WORDS 16

/* ---- Vocabulary. These numbers are saved in the store: append, never reorder. ---- */

typedef enum MarginMode { MARGIN_OFF, MARGIN_OBSERVE, MARGIN_RESOLVE } MarginMode;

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
    MARGIN_GROUNDS
} MarginGrounds;

const char *margin_outcome_name(MarginOutcome outcome);
const char *margin_obstacle_text(MarginObstacle obstacle);
const char *margin_state_name(MarginState state);
const char *margin_grounds_text(MarginGrounds grounds);
bool margin_is_violation(MarginOutcome outcome);
bool margin_is_refusal(MarginOutcome outcome);
bool margin_is_verdict(MarginState state);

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
} MarginSettings;

/* ---- Plans ---- */

/* A set of a statement's aliases. The partitions of a table share its bit. */
typedef uint64_t MarginRelations;

/* Part of a plan's shape, which is saved and exported: append, never reorder. */
typedef enum MarginNodeKind {
    MARGIN_OTHER_NODE,
    MARGIN_SEQ_SCAN,
    MARGIN_INDEX_SCAN,
    MARGIN_INDEX_ONLY_SCAN,
    MARGIN_BITMAP_HEAP_SCAN,
    MARGIN_BITMAP_INDEX_SCAN,
    MARGIN_BITMAP_COMBINE,
    MARGIN_TID_SCAN,
    MARGIN_OTHER_SCAN,
    MARGIN_NESTED_LOOP,
    MARGIN_MERGE_JOIN,
    MARGIN_HASH_JOIN,
    MARGIN_HASH,
    MARGIN_SORT,
    MARGIN_INCREMENTAL_SORT,
    MARGIN_MATERIALIZE,
    MARGIN_MEMOIZE,
    MARGIN_PLAIN_AGGREGATE,
    MARGIN_SORTED_AGGREGATE,
    MARGIN_HASH_AGGREGATE,
    MARGIN_UNIQUE,
    MARGIN_WINDOW,
    MARGIN_SET_OPERATION,
    MARGIN_LIMIT,
    MARGIN_APPEND,
    MARGIN_MERGE_APPEND,
    MARGIN_GATHER,
    MARGIN_GATHER_MERGE
} MarginNodeKind;

/* How a node feeds its parent. */
typedef enum MarginLink {
    MARGIN_OUTER,
    MARGIN_INNER,
    MARGIN_MEMBER,
    MARGIN_SUBPLAN_ONCE,
    MARGIN_SUBPLAN_PER_ROW
} MarginLink;

typedef struct MarginNode {
    MarginNodeKind kind;
    MarginLink link;
    int parent; /* an earlier node; -1 for the root */
    MarginRelations relation;
    uint32_t index; /* a hash of index_name, so that it outlives REINDEX and a dump */
    const char *index_name;
    bool parallel;
    bool backward;
    bool lookup;      /* of one whole key in a unique index */
    bool first_match; /* a join's inner side, or a subplan, is read only up to its first match */
    double rows;
    double width;

    double table_pages;
    double table_rows;
    double all_visible; /* fraction of table_pages */
    double index_pages;
    double index_height;
    double index_selectivity;
    double correlation;

    double limit_count; /* 0: not known when planning; negative: no limit */
    double limit_offset;
    double workers;
    double distinct_keys; /* Memoize */

    /* Totals over all loops of a run that counted rows. */
    double loops;
    double actual_rows;
    double removed_rows;
    bool exhausted; /* it was read to its end */
} MarginNode;

typedef struct MarginPlan {
    const MarginNode *nodes; /* in preorder */
    int node_count;
    double cost;
} MarginPlan;

/* Equal for plans that differ only in estimates and in how many partitions they read. 0: failed. */
uint32_t margin_plan_shape(const MarginPlan *plan);

/* Works out which nodes of a run with row counts were read to their end. */
void margin_mark_exhausted(MarginNode *nodes, int node_count, bool finished);

/* Families of plans that a recipe can forbid, as bit numbers. */
typedef enum MarginFamily {
    MARGIN_NO_SEQ_SCAN,
    MARGIN_NO_INDEX_SCAN,
    MARGIN_NO_INDEX_ONLY_SCAN,
    MARGIN_NO_BITMAP_SCAN,
    MARGIN_NO_TID_SCAN,
    MARGIN_NO_NESTED_LOOP,
    MARGIN_NO_MERGE_JOIN,
    MARGIN_NO_HASH_JOIN,
    MARGIN_NO_SORT,
    MARGIN_NO_INCREMENTAL_SORT,
    MARGIN_NO_HASH_AGGREGATE,
    MARGIN_NO_MATERIALIZE,
    MARGIN_NO_MEMOIZE,
    MARGIN_NO_GATHER_MERGE,
    MARGIN_NO_PARALLEL_HASH,
    MARGIN_NO_PARALLEL_APPEND,
    MARGIN_NO_PARALLELISM,
    MARGIN_FAMILIES
} MarginFamily;

typedef enum MarginRuleKind {
    MARGIN_FORBID_SEQ_SCAN,
    MARGIN_FORBID_INDEX, /* target: the index */
    MARGIN_FORBID_INDEX_SCAN,
    MARGIN_FORBID_BITMAP_SCAN,
    MARGIN_FORBID_NESTED_LOOP,
    MARGIN_FORBID_MERGE_JOIN,
    MARGIN_FORBID_HASH_JOIN,
    MARGIN_FORBID_JOIN,
    MARGIN_FORBID_OUTER_SIDE, /* target: the relations on that side */
    MARGIN_RULE_KINDS
} MarginRuleKind;

typedef struct MarginRule {
    MarginRelations relations;
    uint64_t target;
    uint64_t kind; /* MarginRuleKind */
} MarginRule;

/* What to forbid so that the planner makes another plan. It can only ever forbid. */
typedef struct MarginRecipe {
    uint32_t families;
    uint32_t rule_count;
    MarginRule rules[MARGIN_MAX_RULES];
} MarginRecipe;

/* Enough of a plan to recognise it, and to steer back to it under other statistics. */
typedef struct MarginOutline {
    uint64_t decisions[3]; /* a Bloom filter */
    uint32_t shape;
    float cost;
} MarginOutline;

/* What one planning showed. */
typedef struct MarginSight {
    uint32_t shape;
    uint32_t schema; /* changes with the indexes on offer */
    uint32_t band;
    int32_t jit_flags;
    double cost;
} MarginSight;

/* Groups the constants that get the same plan at a cost within 2x under the same settings. */
uint32_t margin_band_of(const MarginSettings *settings, uint64_t planner_settings, uint32_t shape,
                        double cost);

/* ---- Records: the store keeps these, and saved_store.cpp fixes their layout. ---- */

/* How well costs predict times for one role in one database. */
typedef struct MarginRole {
    double samples;
    double log_scale; /* of milliseconds per unit of cost, less the prior */
    double spread;    /* mean absolute error of the logarithm */
} MarginRole;

typedef struct MarginRuns {
    int64_t calls;
    double total_ms;
    float least_ms; /* over the last few calls */
    float last_ms;
    float buffers;
    float row_error;
} MarginRuns;

/* Constants that ran long and have no variant yet. */
typedef struct MarginRecent {
    uint64_t variant;
    MarginRuns runs;
} MarginRecent;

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
    float slowest_winner_ms;
    float usual_lent_ms;
    uint32_t checks;
} MarginBand;

typedef struct MarginClass {
    int64_t calls;
    double total_ms;
    double stake_ms;
    double race_ms;
    int64_t first_seen;
    int64_t last_seen;
    int64_t last_logged;
    uint64_t pinned_variant; /* its verdict is pinned for any constants */
    uint64_t rows_wanted;    /* where the caller stopped reading; 0 if it read all */
    uint32_t checks;
    uint32_t races;
    float gap_sum; /* of the share of time that each race saved */
    float search_ms;
    float error;
    uint32_t ran_long; /* since it was last planned with care */
    float patience_ms; /* the budget after a canceled check, for the next impatient_calls */
    uint32_t impatient_calls;
    MarginRecent recent[MARGIN_RECENT_CONSTANTS];
    MarginBand bands[MARGIN_BANDS];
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
} MarginFinding;

/* What trials have shown of one plan. */
typedef struct MarginEvidence {
    uint32_t shape;
    float ms; /* the best time, or a lower bound while finished is 0 */
    uint8_t runs;
    uint8_t finished;
    uint8_t failed;
    uint8_t warmed; /* it has had its second chance after a run on a cold cache */
} MarginEvidence;

typedef struct MarginChoice {
    MarginRecipe recipe;
    MarginOutline outline;
    MarginRuns runs;
    double saved_ms;
    int64_t decided_at;
    uint32_t state;   /* MarginState */
    uint32_t grounds; /* MarginGrounds */
    float replaced_ms;
    float winner_ms;
    uint32_t slow_runs; /* in a row */
    uint32_t strikes;
} MarginChoice;

typedef struct MarginSize {
    MarginRelations relation;
    double rows;
} MarginSize;

/* A class with one set of constants and planner settings. */
typedef struct MarginVariant {
    MarginRuns runs; /* of the planner's plan */
    MarginSight sight;
    MarginOutline outline;
    MarginFinding finding; /* under the learned bounds */
    MarginFinding alarm;   /* under the configured bounds: what on_violation acts on */
    MarginChoice choice;
    MarginEvidence evidence[MARGIN_MAX_CANDIDATES];
    MarginSize sizes[MARGIN_OBSERVED_SIZES];

    int64_t calls;
    int64_t checked_at_call;
    int64_t rest_until_call; /* no race before this, after a withdrawal */
    int64_t last_seen;
    int64_t queued_at;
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
    uint8_t on_credit;
    uint8_t stale; /* times have drifted: the evidence is void */
    uint8_t wants_sizes;
    uint8_t sizes_changed;
    uint8_t unused[3];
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
double margin_variant_stake_ms(const MarginVariant *variant);
double margin_variant_slowdown(const MarginVariant *variant); /* 0 when not measured */

/* ---- When to check ---- */

/* What the store holds for a statement. Parts that it lacks are zeroed. */
typedef struct MarginMemory {
    uint64_t variant_key;
    bool has_class;
    bool has_variant;
    MarginRole role;
    MarginClass class_;
    MarginVariant variant;
} MarginMemory;

/* What may be done for this planning. */
typedef struct MarginOccasion {
    MarginObstacle obstacle;
    double allowance_ms; /* what the server's share leaves for trials */
    bool may_steer;
    bool offline; /* nobody waits for the result, so credit does not limit the race */
    int64_t now;
} MarginOccasion;

/* Cuts the budgets to what the statement can spare before its timeout (0: none) or its caller's. */
void margin_fit_budgets(MarginSettings *settings, const MarginMemory *memory, double time_left_ms);
/* A check was canceled, perhaps because it took longer than its caller would wait. */
void margin_record_canceled_check(MarginClass *class_, double elapsed_ms);
bool margin_is_costly(const MarginSettings *settings, double cost);
/* Nothing known makes it worth a second look, whatever it costs this time. */
bool margin_is_quiet(const MarginSettings *settings, const MarginMemory *memory);
/* The variant's remembered choice applies to this planning. */
bool margin_choice_applies(const MarginSettings *settings, const MarginVariant *variant);
/* A plan made from the choice's recipe is still the plan that was chosen. */
bool margin_choice_holds(const MarginVariant *variant, const MarginSight *steered);
/* A check is due. Without a sight of the planner's plan, only what memory shows counts. */
bool margin_check_is_due(const MarginSettings *settings, const MarginMemory *memory,
                         const MarginOccasion *occasion, const MarginSight *sight);
/* The variant whose outcome stands for these constants, or 0; it may also lend its verdict. */
uint64_t margin_stand_in(const MarginClass *class_, const MarginSight *sight, bool *lends);
/* Notes that a statement which ran long has had its planning looked at. */
void margin_note_planned(MarginClass *class_);
/* The plan that has been running may have to be kept or found again, which cannot wait. */
bool margin_default_moved(const MarginVariant *variant, const MarginSight *sight);
/* Gives new constants a variant that starts with what their class saw of them. */
void margin_variant_init(MarginVariant *variant, const MarginClass *class_, uint64_t variant_key);

/* ---- The check: ask what is next, do it, report back ---- */

typedef enum MarginPurpose {
    MARGIN_DECIDE,  /* climb the ladder */
    MARGIN_PROPOSE, /* the same, but a winner is only proposed */
    MARGIN_MEASURE, /* run every candidate; the choice is made as if none had run */
    MARGIN_COMPARE, /* run every candidate; a clear winner is chosen */
} MarginPurpose;

typedef struct MarginCheckInput {
    MarginPurpose purpose;
    MarginSettings settings;
    MarginOccasion occasion;
    const MarginMemory *memory;
    MarginSight sight;
    const char *const *aliases;
    int alias_count;
    uint32_t user_forbidden; /* families that the user has turned off */
    bool default_is_generic; /* rivals are custom plans, and pay for their planning */
    bool choice_failed;      /* the remembered recipe no longer gives its plan at its cost */
    double cutoff;           /* when all are run: a multiple of the default's time; 0 for none */
} MarginCheckInput;

typedef enum MarginAction {
    MARGIN_PLAN_DEFAULT,
    MARGIN_PLAN_RIVAL,
    MARGIN_RUN_TRIAL,
    MARGIN_DONE,
    MARGIN_OUT_OF_MEMORY
} MarginAction;

typedef struct MarginStep {
    MarginAction action;
    MarginRecipe recipe;
    int candidate; /* 0 is the default plan */
    double allowance_ms;
    double deadline_ms; /* how far waits for a CPU may stretch the allowance */
} MarginStep;

typedef enum MarginEnding { MARGIN_FINISHED, MARGIN_CUT_OFF, MARGIN_FAILED } MarginEnding;

typedef struct MarginTrial {
    MarginEnding ending;
    double ms;         /* without waits for a CPU */
    double elapsed_ms; /* what it took from the budget */
    double buffers;
    double reads;
} MarginTrial;

typedef struct MarginCheckResult {
    MarginVariant variant; /* as it should now be remembered */
    /* Candidates, or -1. */
    int chosen;
    int choice;
    int rival;
    int alarm_rival;
    int candidates;
    int trials;
    double search_ms;
    double trial_ms;
    bool cut_short;
    bool first_race;
    bool new_winner;
    double earlier_gap;
    double planning_ms; /* of one plan */
    uint32_t read_epoch;
} MarginCheckResult;

/* Strings live as long as the check. Unknown times and counts are negative. */
typedef struct MarginCandidate {
    const char *difference;
    const char *hint;
    MarginRecipe recipe;
    MarginOutline outline;
    double cost;
    double margin;
    double penalty_unit;
    double io_bytes;
    double ms;
    double buffers;
    bool cut_off;
} MarginCandidate;

/* NaN stands for a figure that the runs cannot give. */
typedef struct MarginScore {
    double spearman;
    double within_optimal;
    double within_baseline;
} MarginScore;

typedef struct MarginAudit {
    int plans;
    int cut_off;
    MarginScore time;
    MarginScore buffers;
} MarginAudit;

typedef struct MarginCheck MarginCheck;

MarginCheck *margin_check_begin(const MarginCheckInput *input); /* NULL: out of memory */
MarginStep margin_check_next(MarginCheck *check);
/* plan is NULL when the recipe gave none. Returns its candidate, or -1 if it is not a new one. */
int margin_check_planned(MarginCheck *check, const MarginPlan *plan, double ms);
void margin_check_tried(MarginCheck *check, const MarginTrial *trial);
/* These three are for after MARGIN_DONE. */
const MarginCheckResult *margin_check_result(const MarginCheck *check);
bool margin_check_candidate(MarginCheck *check, int candidate, MarginCandidate *out);
bool margin_check_audit(const MarginCheck *check, MarginAudit *out);
void margin_check_end(MarginCheck *check);

/* Merges a check into the stored records. False when another connection's later one stands. */
bool margin_commit_check(MarginClass *class_, MarginVariant *variant, uint64_t variant_key,
                         const MarginCheckResult *result, int64_t now);

/* ---- Learning from executions ---- */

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

/* ---- Routine: hot statements under both thresholds ---- */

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

/* ---- The operator's controls. Each returns whether the variant changed. ---- */

bool margin_pin(MarginVariant *variant);
bool margin_reject(MarginVariant *variant);
bool margin_release(MarginVariant *variant);
void margin_import(MarginVariant *variant, const MarginRecipe *recipe, const MarginOutline *outline,
                   double replaced_ms, double winner_ms, int64_t now);

/* ---- Advice ---- */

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
/* A set of MarginCause. */
unsigned margin_causes(const MarginSurprise *surprise, const MarginStatisticsFacts *facts);

/* ---- Eviction ---- */

typedef struct MarginTenant {
    void *entry;
    uint32_t owner;
    double worth;
    uint32_t extra_weight; /* beyond the 1 that each entry counts towards what its owner holds */
} MarginTenant;

double margin_worth(int64_t last_seen, double stake_ms, int64_t now);
/* Moves those to evict to the front and counts them. They come from whoever holds the most. */
size_t margin_choose_victims(MarginTenant *tenants, size_t count);

/* ---- The saved store ---- */

typedef struct MarginClassKey {
    uint32_t dbid;
    uint32_t userid;
    uint32_t caller; /* differs from userid inside a SECURITY DEFINER function */
    uint32_t tables;
    uint64_t queryid;
} MarginClassKey;

typedef struct MarginVariantKey {
    MarginClassKey class_;
    uint64_t variant;
} MarginVariantKey;

typedef enum MarginControlKind {
    MARGIN_CONTROL_EXCLUDE = 1,
    MARGIN_CONTROL_REJECT
} MarginControlKind;

typedef struct MarginControl {
    uint32_t dbid;
    uint32_t userid; /* 0: every role */
    uint64_t queryid;
    uint64_t kind; /* MarginControlKind */
} MarginControl;

/* A variant's texts are stored one after another in this order, each ending in a zero byte. */
typedef enum MarginText {
    MARGIN_TEXT_QUERY,
    MARGIN_TEXT_PARAMETER_TYPES,
    MARGIN_TEXT_PARAMETERS,
    MARGIN_TEXT_SETTINGS,
    MARGIN_TEXT_CURSOR_OPTIONS, /* empty if the statement cannot be repeated */
    MARGIN_TEXT_DIFFERENCE,
    MARGIN_TEXT_ALARM_DIFFERENCE,
    MARGIN_TEXT_CHOICE_DIFFERENCE,
    MARGIN_TEXT_RULES,
    MARGIN_TEXT_HINT,
    MARGIN_TEXT_PLAN,
    MARGIN_TEXT_RIVAL_PLAN,
    MARGIN_TEXT_ADVICE,
    MARGIN_TEXT_CURE,
    MARGIN_TEXTS
} MarginText;

typedef enum MarginRecordKind {
    MARGIN_ROLE_RECORD = 1,
    MARGIN_CLASS_RECORD,
    MARGIN_VARIANT_RECORD,
    MARGIN_CONTROL_RECORD
} MarginRecordKind;

/* A record as it stands in a file; text_bytes of texts follow it, padded to 8 bytes. */
typedef struct MarginRecord {
    uint32_t kind; /* MarginRecordKind */
    uint32_t text_bytes;
    MarginVariantKey key;
    union {
        MarginRole role;
        MarginClass class_;
        MarginVariant variant;
        MarginControl control;
    } as;
} MarginRecord;

typedef struct MarginFileHeader {
    char magic[8];
    uint32_t format;
    uint32_t server_major; /* query ids differ between major versions */
} MarginFileHeader;

MarginFileHeader margin_file_header(uint32_t server_major);
/* NULL if the bytes are a header and valid records; otherwise what is wrong with them. */
const char *margin_file_fault(const char *bytes, size_t size, uint32_t server_major);
/* Copies out the record at offset, in bytes without a fault. Returns the next offset. */
size_t margin_file_record(const char *bytes, size_t offset, MarginRecord *out, const char **texts);

#ifdef __cplusplus
}
#endif

#endif
