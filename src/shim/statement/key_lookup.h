/* Statements that fetch one row by a unique key. They can have no rival, so nothing watches them.
 */
#pragma once

#include "shim/base/compat.h"

typedef enum KeyLookup {
    NO_KEY_LOOKUP, /* also where the settings ask to see cheap statements */
    KEY_LOOKUP,
    KEY_LOOKUP_WHILE_SMALL /* its plan may be cached, and is to be watched once its table grows */
} KeyLookup;

/* For a query before or after rewriting. */
KeyLookup key_lookup_of(const Query *query, ParamListInfo params);
bool key_lookup_is_still_small(const PlannedStmt *stmt);
