/* One thing that advice says of a statement. */
#pragma once

#include "shim/base/compat.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

typedef struct Advice {
    const char *cause;
    Oid table;
    const char *text;
    const char *cure; /* NULL if there is none */
} Advice;

static inline char *advice_qualified(Oid table, const char *name) {
    return quote_qualified_identifier(get_namespace_name_or_temp(get_rel_namespace(table)), name);
}

static inline char *advice_table_name(Oid table) {
    return advice_qualified(table, get_rel_name(table));
}
