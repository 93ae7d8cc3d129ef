/* A new column under SELECT *, a new type, a table that is made again, or a parameter in place of a
 * constant gives a statement another query id. Its pins find it all the same, by its wording, and
 * it stays in their class. */
#pragma once

#include "border/route.h"
#include "shim/statement/statement.h"

/* Its wording is never 0. */
MarginPinLookup pin_lookup_of(const Statement *statement, Query *query);
/* Reads the statement and gives it its key, which is that of the pinned class that it belongs to,
 * if any. Returns why it is left alone, if it is. */
MarginSkip pin_lookup_identify(Statement *statement, Query *query, const char *source,
                               int cursor_options, ParamListInfo params);
/* The pin that this call is to follow. If that is of a class which is worded alike, the statement
 * joins it. */
MarginPinMatch pin_lookup_match(Statement *statement, Query *query, uint64 *pin_key);

/* Gives the key the query id and tables of a pinned class with this wording. */
bool pin_lookup_find(MarginClassKey *key, uint64 wording);

bool pin_lookup_has_pins(void);
/* False proves that a query on one table has no pin. */
bool pin_lookup_may_be_pinned(const Query *query);
/* The same for a statement's table_aliases. */
bool pin_lookup_may_find(uint64 table_aliases);
