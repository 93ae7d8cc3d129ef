/* Query ids. We do not turn on the server's, which every statement would pay for. */
#pragma once

#include "shim/base/compat.h"

/* The id that the server would compute. It does not change the query. */
uint64 query_id_of(const Query *query, const char *source);
