/* What a statement says, apart from its constants. It holds no OID, and every version of PostgreSQL
 * gives the same. */
#pragma once

#include "shim/base/compat.h"

/* The upper half also passes over the length of lists, and takes a parameter for a constant. */
uint64 wording_of(Query *query, const char *source, uint64 queryid);
