/* What happens to a statement now. */
#pragma once

#include "border/records.h"

MARGIN_BEGIN_C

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

MARGIN_END_C
