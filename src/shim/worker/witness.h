/* A control is only a query id. A witness is a statement that has this id, and so gives the one
 * that the control needs on another server. */
#pragma once

#include "shim/store/store.h"

typedef struct Witness {
    const char *json; /* as export_statement writes it; NULL if none was found */
    const char *query;
} Witness;

/* From the store, or with guesses from pg_stat_statements. Of the key, `tables` is ignored. */
Witness witness_find(const MarginClassKey *key, bool guesses);
