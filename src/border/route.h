/* What happens to a statement now. */
#pragma once

#include "border/records.h"
#include "border/safety.h"

MARGIN_BEGIN_C

typedef enum MarginOrigin { MARGIN_PLANNER, MARGIN_OWN_CHOICE, MARGIN_LENT_CHOICE } MarginOrigin;

/* What the store holds for a statement. Parts that it lacks are zeroed. */
typedef struct MarginMemory {
    uint64_t variant_key;
    bool has_class;
    bool has_variant;
    MarginRole role;
    MarginClass class_;
    MarginVariant variant;
    uint32_t session; /* this one's, where the variant has a timed_out_session */
} MarginMemory;

/* What may be done for this planning. */
typedef struct MarginOccasion {
    MarginObstacle obstacle;
    double allowance_ms; /* what the server's share leaves for trials */
    bool may_steer;
    bool offline; /* nobody waits for the result, so credit does not limit the race */
    bool by_worker;
    bool reviews; /* its budget for trials comes from review_budget */
    int64_t now;
    bool is_paced;   /* learning_share holds */
    double purse_ms; /* for the search and the trials together; 0 sets no limit */
    double spare_ms; /* the same by the clock on the wall, before a timeout */
} MarginOccasion;

/* What is going on around a statement. */
typedef struct MarginCall {
    MarginObstacle lasting; /* one that holds for as long as its plan does */
    bool in_plain_explain;
    bool serializable;
    bool lacks_snapshot;
    bool keeps_jit;      /* the user has set it */
    double allowance_ms; /* what the server's share leaves for trials */
    double timeout_ms;   /* 0 if there is none */
    double time_left_ms;
    /* How long the top-level statement has taken so far, and what it has spent of that. */
    double elapsed_ms;
    double searched_ms;
    double tried_ms;
    int64_t now;
} MarginCall;

MarginOccasion margin_occasion(const MarginSettings *settings, const MarginCall *call);

/* ---- The route: ask what is next, do it, add what came of it, and ask again. ---- */

typedef enum MarginMoveKind {
    MARGIN_PLAN_STOCK,
    MARGIN_PLAN_OWN,  /* with the variant's own recipe */
    MARGIN_RECALL,    /* another variant of the class */
    MARGIN_PLAN_LENT, /* with that variant's recipe, or with a pin's outline enforced */
    MARGIN_VET,       /* see whether the role may read it, and whether it is safe to try */
    MARGIN_QUEUE,
    MARGIN_CHECK,
    /* These end the route. */
    MARGIN_RUN,
    MARGIN_RUN_QUIETLY,
    MARGIN_AWAIT_VALUES, /* keep the generic plan, and ask again at each execution */
    MARGIN_LEAVE_ALONE
} MarginMoveKind;

typedef struct MarginPlanned {
    MarginSkip skip;
    MarginSight sight;
    MarginOutline outline;
    double ms;           /* only the planner's own is timed */
    bool offers_inexact; /* a table has an index whose scans may be approximate */
    uint32_t risks;      /* a set of MarginRisk, which is whole once stock's plan has been made */
    bool calls_for_default;
    bool strays;      /* from the enforced outline */
    bool lacks_index; /* a table has none of the indexes that the enforced outline needs */
} MarginPlanned;

/* Why a planning for a pin did not give its plan, if it did not. */
MarginLapse margin_lapse_of(const MarginPlanned *planned, const MarginOutline *pinned,
                            uint32_t user_forbidden);

/* How closely a pin's own call is like this one. */
typedef enum MarginPinMatch {
    MARGIN_NO_PIN,
    MARGIN_ANY_CONSTANTS,
    MARGIN_SAME_CONSTANTS,
    MARGIN_SAME_SETTINGS /* and constants */
} MarginPinMatch;

typedef struct MarginSituation {
    MarginSettings settings;
    MarginCall call;
    const MarginMemory *memory;
    bool is_cheap;      /* as far as is known before planning */
    bool awaits_values; /* a generic plan is being made, which could be steered later */
    MarginPinMatch pin_match;
    uint64_t pin_key;
    const MarginVariant *pin;
    uint32_t user_forbidden;
    bool can_keep; /* and its statement is safe to try */

    uint32_t done; /* a bit for each kind of move, whose result is then below */
    MarginPlanned stock;
    MarginPlanned own;
    uint64_t other_key;
    const MarginVariant *other; /* NULL if it is gone */
    MarginPlanned lent;
    bool may_read;
    MarginObstacle hazard;
    MarginObstacle queued;        /* MARGIN_QUEUED, or why not */
    const MarginVariant *checked; /* NULL if the check did not end, and unchecked says why */
    bool check_chose_rival;
    uint32_t checked_risks;
    MarginSkip unchecked;
} MarginSituation;

/* Pointers are into the situation. */
typedef struct MarginMove {
    MarginMoveKind kind;
    const MarginRecipe *recipe;
    MarginOutline enforced; /* unless its shape is 0, all that it lacks is forbidden too */
    uint64_t variant_key;   /* to recall, or whose outcome is reported */
    MarginSkip skip;        /* to count */
    bool has_note;          /* for margin_note_planned */
    bool adds_class;        /* its check is due, and only has to wait */
    bool stays_in_session;
    double planning_ms;
    uint64_t statistics;
    MarginOutline outline; /* of the planner's plan, or under a pin of the one that runs */

    /* For a check. */
    MarginSettings settings; /* with the budgets that are left */
    MarginOccasion occasion;
    bool choice_failed;

    /* For a run. */
    MarginOrigin origin;
    MarginOrigin made_as; /* the planning that gave the plan */
    const MarginVariant *record;
    MarginSight planners;
    MarginFinding alarm;
    bool wants_sizes;
    bool without_workers; /* as it was when it won */
    bool is_read_in_parts;

    MarginSafeguard safeguard;
    uint32_t risks;
    double patience_ms; /* for a rehearsal */
    bool is_doomed;     /* the planner's plan would time out */

    /* For a run under a pin, which is then the record. */
    bool is_pinned;
    MarginLapse lapse;
    bool has_pin_note; /* for margin_note_pin */
    bool completes_pin;
    bool widens_pin; /* to the planner's plan for these constants */
    bool drops_jit;  /* it was not compiled when it was pinned */
} MarginMove;

MarginMove margin_route(const MarginSituation *situation);

/* Notes the planner's plan, how long it took to make, and that a statement which ran long has been
 * looked at. */
void margin_note_planned(MarginClass *class_, const MarginMove *move);
/* What a check took of its caller's time. */
void margin_record_learning(MarginClass *class_, double ms);
/* A check was canceled, perhaps because it took longer than its caller would wait. */
void margin_record_canceled_check(MarginClass *class_, double elapsed_ms);
/* Gives new constants a variant that starts with what their class saw of them. */
void margin_variant_init(MarginVariant *variant, const MarginClass *class_, uint64_t variant_key);

MARGIN_END_C
