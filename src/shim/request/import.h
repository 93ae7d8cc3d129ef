/* Reads what export.h wrote, and finds its plan again in this database. */
#pragma once

#include "shim/base/json_fields.h"
#include "shim/driver/replay.h"
#include "shim/store/pins.h"

typedef struct ImportEntry {
    const char *role;
    Replay replay; /* the caller fills in its userid */
    JsonbContainer *rules;
    MarginOutline outline;
    double default_ms;
    double winner_ms;
    bool pinned;
    bool any_constants;
    bool only_other_constants; /* those of its text have another pin */
    MarginGrounds grounds;     /* of a pin */
    MarginOutline allowed;     /* by a freeze */
    /* It comes with its database. The controls that come too do not bar it, and an index that it
     * forbids may be gone. */
    bool restores;

    MarginVariantKey key; /* here, once its statement has been read */
    bool was_pinned;      /* here, already */
    const char *refusal;
    MemoryContext context;
    Pin *pin; /* for the caller to put */
} ImportEntry;

/* Each raises an error that names a bad field. */
Replay import_read_statement(JsonbContainer *json);
ImportEntry import_read_entry(JsonbContainer *json);

bool import_is_blank(JsonbContainer *json);

/* Stores a verdict, or makes a pin. Returns why it could not, or NULL. */
const char *import_adopt(ImportEntry *entry);
