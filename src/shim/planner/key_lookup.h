/* Statements that fetch one row by a unique key. They can have no rival, so nothing watches them.
 */
#pragma once

#include "shim/base/compat.h"

/* For a query before or after rewriting. False where the settings ask to see cheap statements. */
bool is_key_lookup(const Query *query);
