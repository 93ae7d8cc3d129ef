/* Making and ending pins. Neither a pin nor its class is ever evicted. */
#pragma once

#include "border/pins.h"
#include "shim/store/store.h"

/* Of a pin for any constants that has none of its own. A key that comes from constants is odd. */
#define KEY_OF_NO_CONSTANTS 2

/* An order for one. */
typedef struct Pin {
    MarginVariantKey key;
    MarginPinOrder order;
    MarginPinLookup lookup; /* its wording is 0 if the statement is not at hand */
    uint64 constants;       /* as in MarginVariant */
    bool any_constants;
    bool replaces_others; /* all the pins that would keep it from a call that it is for */
    Texts texts;          /* if there is no query among them, the variant keeps its own */
} Pin;

/* Which calls a stored pin is for. */
typedef struct PinScope {
    MarginVariantKey key;
    MarginPinLookup lookup;
    uint64 settings;
    uint64 constants;
    TimestampTz decided_at;
    uint32 shape;
    uint32 text_bytes;
    bool any_constants;
} PinScope;

/* A list of PinScope. InvalidOid takes every database's. */
List *pins_list(Oid dbid);
bool pins_have_room(void);

/* Stores a list of Pin, or raises an error past the limit and stores none. */
void pins_put(List *pins, bool by_superuser);
/* It becomes its constants' variant again. False if it is gone. */
bool pins_end(const MarginVariantKey *key, MarginUndo undo);
/* Counts the matching variants and pins that have changed. A statement's pins also match the query
 * ids that have followed them. */
int pins_undo(const StoreFilter *filter, MarginUndo undo);

void pins_note_found(const MarginClassKey *pinned, uint64 queryid);
/* The query id of the pins that this one has followed, or else itself. */
uint64 pins_listed_id(const StoreFilter *filter);
/* Controls like this one, for the query ids that have followed its statement's pins. */
List *pins_controls_like(const MarginControl *control);
void pins_set_lookup(const Locked *locked, const MarginPinLookup *lookup);
