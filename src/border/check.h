/* One check of one statement: ask what is next, do it, report back. */
#pragma once

#include "border/route.h"
#include "border/safety.h"

MARGIN_BEGIN_C

typedef enum MarginPurpose {
    MARGIN_DECIDE,  /* climb the ladder */
    MARGIN_PROPOSE, /* the same, but a winner is only proposed */
    MARGIN_RESCUE,  /* find a plan that finishes before the one that is paused */
    MARGIN_MEASURE, /* run every candidate; the choice is made as if none had run */
    MARGIN_COMPARE, /* run every candidate; a clear winner is chosen */
} MarginPurpose;

/* A loop at work, over the time that it has been watched. */
typedef struct MarginLoop {
    double expected_loops; /* in all; infinite unless it is a join */
    double loops;
    double source_size; /* of what drives it, at least; 0 if it may not be read to its end */
    double source_read;
    double watched_ms;
    bool is_in_subquery; /* one that runs for each row, just now */
    double source_rows;  /* at least */
    double expected_source_rows;
    double expected_ms; /* of the whole run, by its cost */
    bool fills_page;    /* its rows are sorted for a LIMIT */
} MarginLoop;

typedef struct MarginOutlook {
    double left_ms;  /* 0 if it is not known */
    uint32_t blamed; /* the families that forbid what takes its time */
    double cost; /* if it counts on stopping early, that of its rows so far and the next; or 0 */
    MarginRelations hot; /* the table that it is at */
    bool belies_plan;    /* its loop has far more rows than the planner expected in all */
} MarginOutlook;

MarginOutlook margin_outlook(const MarginLoop *loop, double ran_ms);

/* A plan that is under way. */
typedef struct MarginRunning {
    MarginOrigin origin;
    uint32_t shape; /* 0 if it has not been looked at */
    uint32_t band;
    double cost;
    double ran_ms;
    MarginOutlook outlook;
} MarginRunning;

typedef struct MarginCheckInput {
    MarginPurpose purpose;
    MarginSettings settings;
    MarginOccasion occasion;
    const MarginMemory *memory;
    MarginSight sight;
    const char *const *aliases;
    int alias_count;
    uint32_t user_forbidden; /* families that the user has turned off */
    uint32_t required;       /* families that every rival must forbid */
    uint32_t rewrites;       /* those that are nominated */
    bool default_is_generic; /* rivals are custom plans, and pay for their planning */
    bool choice_failed;      /* the remembered recipe no longer gives its plan at its cost */
    double cutoff;           /* when all are run: a multiple of the default's time; 0 for none */
    bool answer_is_defined;  /* a trial that finishes will tell its answer */
    bool keeps_jit;          /* the user has set it */
    bool on_request;         /* every candidate is of interest */
    MarginRunning paused;    /* in a rescue */
} MarginCheckInput;

typedef enum MarginAction {
    MARGIN_PLAN_DEFAULT,
    MARGIN_PLAN_RIVAL,
    MARGIN_RUN_TRIAL,
    MARGIN_DONE,
    MARGIN_RESUME, /* the paused plan, until it has run for allowance_ms in all */
    MARGIN_OUT_OF_MEMORY
} MarginAction;

typedef struct MarginStep {
    MarginAction action;
    MarginRecipe recipe;
    int candidate; /* 0 is the default plan */
    double allowance_ms;
    double deadline_ms;            /* how far waits for a CPU may stretch the allowance */
    double most_reads;             /* of pages from outside shared_buffers; 0 sets no limit */
    const MarginOutline *enforced; /* on a planning, unless it is NULL */
} MarginStep;

typedef enum MarginEnding {
    MARGIN_FINISHED,
    MARGIN_CUT_OFF,
    MARGIN_FAILED,
    MARGIN_BLOCKED, /* it would have had to wait for a lock, which says nothing about the plan */
    MARGIN_GAVE_WAY /* to the default plan: in a trial, for a tie at the edge of its page */
} MarginEnding;

typedef struct MarginTrial {
    MarginEnding ending;
    double ms;         /* without waits for a CPU */
    double elapsed_ms; /* what it took from the budget */
    double buffers;
    double reads;
    uint64_t answer; /* a digest of the rows, as far as the statement defines them; 0 if not */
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
    /* What its class pays: work without waits for a CPU, like the runs that it earns by. In a
     * rescue it is that of the latest pause, and leaves out a trial that answered. */
    double learning_ms;
    bool cut_short;
    bool first_race;
    bool new_winner;
    bool settles; /* a tie, for the first time */
    double earlier_gap;
    double planning_ms; /* of one plan */
    uint32_t read_epoch;
    bool met_lock;
    bool search_met_lock; /* rivals may be missing, so it is not remembered */
    bool keeps_sample;    /* a call that had to be rescued tells more than this one */
    bool replaces_sample; /* this is the first such call */

    double vain_ms; /* the run that its caller's race was for, if that found no winner */
    /* A rescue's. */
    bool rescued;      /* by the chosen candidate */
    bool is_routine;   /* by a known plan at once, which is how the statement is run */
    bool outran;       /* it would have, but for the paused plan's effects */
    bool searched;     /* beyond the plans that were known */
    bool is_to_commit; /* for a verdict, or for its evidence */
    /* What the latest pause has shown: the plan that finished, unless its ms is 0, and the shapes
     * of known ones that did not. */
    MarginKnownPlan rescuer;
    uint32_t missed[MARGIN_KNOWN_PLANS];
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

typedef enum MarginProgress {
    MARGIN_REPLACEABLE,
    MARGIN_IN_EFFECT, /* it has written or locked a row, so a winner can serve only later calls */
    MARGIN_ENDED
} MarginProgress;

typedef struct MarginPause {
    double ran_ms;
    MarginProgress progress;
    bool may_search; /* no other connection is searching for this class */
    MarginCall call;
    const MarginClass *class_; /* if others may have taught it something since the last pause */
    MarginOutlook outlook;
    double reads;
    double waited_ms; /* the part of ran_ms in which only its parallel workers were at work */
    bool is_last;     /* of a lent plan that has not been rehearsed: its rows are about to go */
} MarginPause;

typedef struct MarginCheck MarginCheck;

MarginCheck *margin_check_begin(const MarginCheckInput *input); /* NULL: out of memory */
MarginStep margin_check_next(MarginCheck *check);
/* plan is NULL when the recipe gave none. Returns its candidate, or -1 if it is not a new one. */
int margin_check_planned(MarginCheck *check, const MarginPlan *plan, double ms);
/* Then, for a new candidate, its set of MarginRisk. */
void margin_check_weighed(MarginCheck *check, int candidate, uint32_t risks);
/* In its place, for a planning that would have had to wait for a lock. */
void margin_check_planning_blocked(MarginCheck *check, double ms);
void margin_check_tried(MarginCheck *check, const MarginTrial *trial);
/* At each pause of the plan, and at its end. */
void margin_check_paused(MarginCheck *check, const MarginPause *pause);
/* It is to end with what it has, and to go on at another time. */
void margin_check_halt(MarginCheck *check, MarginObstacle why);
/* Of a rival that has finished far ahead of the default plan. It pays to make it the winner. */
typedef enum MarginLead { MARGIN_NO_LEAD, MARGIN_LEADS, MARGIN_HAS_WON } MarginLead;
MarginLead margin_check_lead(const MarginCheck *check);
/* A running plan does not show which indexes were on offer, but planning it again does. */
void margin_check_saw_schema(MarginCheck *check, uint32_t schema);
/* These three are for after MARGIN_DONE. */
const MarginCheckResult *margin_check_result(const MarginCheck *check);
bool margin_check_candidate(MarginCheck *check, int candidate, MarginCandidate *out);
bool margin_check_audit(const MarginCheck *check, MarginAudit *out);
void margin_check_end(MarginCheck *check);

/* The trial went on so far past its allowance that it cannot have been interruptible. */
bool margin_trial_overran(double allowance_ms, double ms);
void margin_record_overrun(MarginClass *class_, uint32_t shape);

/* Merges a check into the stored records. False when another connection's later one stands. */
bool margin_commit_check(MarginClass *class_, MarginVariant *variant, uint64_t variant_key,
                         const MarginCheckResult *result, int64_t now);

MARGIN_END_C
