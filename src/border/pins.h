/* Plans that an operator fixes without a race. */
#pragma once

#include "border/route.h"

MARGIN_BEGIN_C

typedef struct MarginPinOrder {
    MarginRecipe recipe;
    MarginOutline outline; /* with a shape of 0, the plan that the statement next gets */
    MarginOutline allowed; /* as in MarginVariant, if it comes from elsewhere */
    MarginGrounds grounds;
    MarginLapse lapse;
    MarginSight planners;
    uint64_t settings;   /* the planner's */
    uint64_t statistics; /* if the planner gives the plan now, under these */
    double replaced_ms;
    double winner_ms; /* these two are 0 if they were not measured */
} MarginPinOrder;

static inline bool margin_freezes_planners_plan(const MarginChoice *pin) {
    return pin->grounds == MARGIN_FROZEN && margin_forbids_nothing(&pin->recipe);
}

/* It is a verdict, a proposal, or another plan that an operator can keep as it is. */
bool margin_can_be_pinned(const MarginChoice *choice);
/* Makes a pin of a record that has been a variant, a pin or nothing. */
void margin_fix_plan(MarginClass *class_, MarginVariant *pin, uint64_t key,
                     const MarginPinOrder *order, int64_t now);
/* A freeze from an earlier release has its other plans among its class's known ones. */
void margin_complete_freeze(const MarginClass *class_, MarginVariant *pin);
/* What a planning has shown of the pin that it followed. */
void margin_note_pin(MarginVariant *pinned, const MarginMove *move);
bool margin_choice_is_in_use(const MarginSettings *settings, const MarginVariant *variant);

/* In a trial on other constants than its own. */
bool margin_pin_harms(double pinned_ms, double planners_ms);
/* Over all its calls, by more than their noise. */
bool margin_pin_loses(double net_loss_ms, double total_ms);

typedef enum MarginFrost { MARGIN_THAWED, MARGIN_FOR_CONSTANTS, MARGIN_FOR_CLASS } MarginFrost;

/* One variant of a class that is to be frozen. */
typedef struct MarginFreezing {
    uint32_t shape; /* of the plan that it runs */
    int64_t calls;
    uint32_t band;
    bool is_steered;
    MarginFrost frost;
} MarginFreezing;

/* Fills in frost. False if new constants are better left to rescues than to any one plan. */
bool margin_choose_frost(const MarginClass *class_, MarginFreezing *variants, size_t count);

/* Whether two hints differ only in spacing, in their comment's marks or in plan_cache_mode. */
bool margin_same_hint(const char *one, const char *other);

/* Such as "it fails at the scan of orders", if the plan strays from the outline. */
void margin_stray_words(const MarginPlan *plan, const MarginOutline *outline,
                        const char *const *aliases, int alias_count, char *out, size_t capacity);
/* Each returns its length, and is whole only if that fits. planners is NULL for the hint. */
size_t margin_plan_words(const MarginPlan *plan, const MarginPlan *planners,
                         const char *const *aliases, int alias_count, char *out, size_t capacity);

MARGIN_END_C
