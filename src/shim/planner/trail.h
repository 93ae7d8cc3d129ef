/* A new column under SELECT *, a new type, a table that is made again, or a parameter in place of a
 * constant gives a statement another query id. Its pins find it all the same, by its wording, and
 * it stays in their class. */
#pragma once

#include "shim/planner/statement.h"

/* Its wording is never 0. */
MarginPinTrail trail_of(const Statement *statement, Query *query);
/* Whether a pin for any constants on the one would be followed by the other. */
bool trail_is_alike(const MarginPinTrail *one, const MarginPinTrail *other);
/* Reads the statement and gives it its key, which is that of the pinned class that it belongs to,
 * if any. Returns why it is left alone, if it is. */
MarginSkip trail_identify(Statement *statement, Query *query, const char *source,
                          int cursor_options, ParamListInfo params);
/* Gives the key the query id and tables of a pinned class with this wording. */
bool trail_find(MarginClassKey *key, uint64 wording);

bool trail_has_pins(void);
/* False proves that a query on one table has no pin. */
bool trail_may_be_pinned(const Query *query);
/* The same for a statement's table_aliases. */
bool trail_may_lead_to_pin(uint64 table_aliases);
