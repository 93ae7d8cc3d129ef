#pragma once

#include "shim/rewrite/levels.h"

/* Whether a query gives the very same rows each time on one snapshot, under any plan. A rule that
 * makes two copies of it relies on that. outer is the level that it is nested in. False for a large
 * one, as copies of copies would grow without bounds. */
bool query_is_repeatable(Query *query, const Level *outer);
