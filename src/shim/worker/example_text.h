/* A control is only a query id, and so is a pin without its constants. An example text is a
 * statement that has this id, and so gives the one that they need on another server. It has values
 * only under pg_margin.keep_constants = on. */
#pragma once

#include "shim/store/store.h"

#include "utils/jsonb.h"

typedef struct ExampleText {
    const char *json; /* as export_statement writes it; NULL if none was found */
    const char *query;
} ExampleText;

ExampleText example_text_of(const Texts *texts, Oid userid);

/* For a statement that was mirrored with its values. */
ExampleText example_text_from_export(JsonbContainer *json);

/* From the store, or with guesses from pg_stat_statements. Of the key, `tables` is ignored. */
ExampleText example_text_find(const MarginClassKey *key, bool guesses);
