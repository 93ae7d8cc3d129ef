// When a statement is checked, and checked again.
#pragma once

#include "border/route.h"

namespace margin {

// A hash of the settings that an outcome depends on.
uint32_t policy_of(const MarginSettings &settings);

bool is_costly(const MarginSettings &settings, double cost);
// Whether the time run since the last check dwarfs what that check cost.
bool renewal_is_due(const MarginVariant &variant);
// Its job is with the worker, and was not lost with one.
bool is_queued(int64_t queued_at, int64_t now);

double mean_ms(const MarginClass &class_);
// Its calls are too short to be paused, or under min_duration, on average, and it has no verdict to
// lend.
bool is_light(const MarginSettings &settings, const MarginClass &class_);
// Nothing known makes it worth a second look.
bool is_unremarkable(const MarginSettings &settings, const MarginMemory &memory);

// A plan made from the choice's recipe is still the plan that was chosen.
bool choice_holds(const MarginVariant &variant, const MarginSight &steered);

// Without a sight of the planner's plan, only what memory shows counts.
bool check_is_due(const MarginSettings &settings, const MarginMemory &memory,
                  const MarginOccasion &occasion, const MarginSight *sight);

bool default_moved(const MarginVariant &variant, const MarginSight &sight);

} // namespace margin
