// Plans that an operator fixes without a race.
#pragma once

#include "border/pins.h"

namespace margin {

void fix_plan(MarginClass &class_, MarginVariant &variant, const MarginPinOrder &order,
              int64_t now);
void note_pinned(MarginClass &class_, const MarginVariant &variant);
void merge_lookup(MarginPinLookup &lookup, const MarginPinLookup &other);
void note_pin(MarginVariant &pinned, const MarginMove &move);
bool pin_harms(double pinned_ms, double planners_ms);
bool pin_loses(double net_loss_ms, double total_ms);
bool choose_frost(const MarginClass &class_, MarginFreezing *variants, size_t count);

} // namespace margin
