/* Pins, and the count of them that keeps their class from being evicted. */
#pragma once

#include "border/pins.h"
#include "shim/store/store.h"

/* One that is made without a race. */
typedef struct Pin {
    MarginVariantKey key;
    MarginPinOrder order;
    MarginPinLookup lookup; /* its wording is 0 if the statement is not at hand */
    uint64 constants;       /* as in MarginVariant */
    bool any_constants;
    bool spares_others; /* it was forced elsewhere, and its class's other pins may be later ones */
    Texts texts;        /* if there is no query among them, the variant keeps its own */
} Pin;

bool pins_have_room(void);
/* Pins the matching verdicts, and returns how many there are. Raises an error past the limit. */
int pins_add(const StoreFilter *filter, bool any_constants);
/* Stores a list of Pin, or raises an error past the limit and stores none. One that is forced for
 * any constants ends its class's other pins. */
void pins_put(List *pins, bool by_superuser);
/* Applies margin_reject or margin_release to the matching variants, and counts those changed. */
int pins_undo(const StoreFilter *filter, bool (*undo)(MarginVariant *));
/* So that an operator can name the pins by this query id too. */
void pins_note_found(const MarginClassKey *pinned, uint64 queryid);
void pins_set_lookup(const Locked *locked, const MarginPinLookup *lookup);
