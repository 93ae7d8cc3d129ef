/* Pins, and the count of them that keeps their class from being evicted. */
#pragma once

#include "shim/store/store.h"

/* Pins the matching verdicts, and returns how many there are. Raises an error past the limit. */
int pins_add(const StoreFilter *filter, uint64 only_variant, bool any_constants);
/* Applies margin_reject or margin_release to the matching variants, and counts those changed. */
int pins_undo(const StoreFilter *filter, bool (*undo)(MarginVariant *));
