/* Where an operator's query id leads: to the store's classes, or else to pg_stat_statements. */
#pragma once

#include "shim/driver/replay.h"

typedef struct KnownClass {
    MarginClassKey key; /* for one that the store lacks, `tables` shows when its text is read */
    bool is_stored;
    MarginClass class_;
    List *variants;   /* of Stored, with the pins, the most called first */
    const char *text; /* with $1 for what may vary; NULL if there is none */
} KnownClass;

/* A list of KnownClass. With a query id of 0, only the store's. */
List *known_classes(const StoreFilter *filter);
List *known_classes_in_store(const StoreFilter *filter);
/* One of the class's pins is for this variant's constants. */
bool known_is_under_pin(const KnownClass *known, const Stored *variant);

/* The stored classes that are worded alike, without their variants and texts. */
List *known_classes_like(Oid dbid, const MarginPinLookup *lookup);
/* The class's text as its role would read it, with no values. */
Replay known_replay(const KnownClass *known);
/* What a pin that was made from a replay is stored under. */
MarginVariantKey known_key(const KnownClass *known, const MarginVariantKey *replayed);
