/* One thing that advice says of a statement. */
#pragma once

#include "shim/base/citus.h"
#include "shim/base/compat.h"
#include "shim/base/timescale.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

typedef struct Advice {
    const char *cause;
    Oid table;
    const char *text;
    const char *cure; /* NULL if there is none */
    /* For an index: an array of its columns' numbers, negative where they descend, and then 0 and
     * those that it includes. */
    const char *keys;
    const char *predicate; /* of an index; or the setting, as name=value */
} Advice;

static inline Advice *advice_new(const char *cause, Oid table, const char *text, const char *cure) {
    Advice *advice = palloc(sizeof *advice);

    *advice = (Advice){cause, table, text, cure};
    return advice;
}

/* What is done to a chunk or a shard is done to its whole table. */
static inline Oid advice_whole_table(Oid table) {
    return timescale_hypertable_of(table) ?: citus_distributed_relation(table);
}

static inline char *advice_qualified(Oid table, const char *name) {
    return quote_qualified_identifier(
        get_namespace_name_or_temp(get_rel_namespace(advice_whole_table(table))), name);
}

static inline char *advice_table_name(Oid table) {
    return advice_qualified(table, get_rel_name(advice_whole_table(table)));
}
