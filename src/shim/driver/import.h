/* Reads what export.h wrote, and finds its plan again in this database. */
#pragma once

#include "shim/base/json_fields.h"
#include "shim/driver/replay.h"

typedef struct ImportEntry {
    const char *role;
    Replay replay; /* the caller fills in its userid */
    JsonbContainer *rules;
    MarginOutline outline;
    double default_ms;
    double winner_ms;
    bool pinned;
    bool any_constants;
    bool restores; /* it comes with the database's own controls, which do not bar it */

    MarginVariantKey key; /* here, once its statement has been read */
    bool was_pinned;      /* here, already */
    const char *refusal;
} ImportEntry;

/* Each raises an error that names a bad field. */
Replay import_read_statement(JsonbContainer *json);
ImportEntry import_read_entry(JsonbContainer *json);

/* Returns why it was not taken, or NULL. */
const char *import_adopt(ImportEntry *entry);
