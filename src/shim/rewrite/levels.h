/* Finding one's way in a statement's queries, and building new ones. */
#pragma once

#include "shim/base/compat.h"

/* A query, and those that it is nested in. */
typedef struct Level {
    Query *query;
    const struct Level *outer;
} Level;

typedef bool (*LevelVisitor)(const Level *level, void *context);

/* Inner queries come first, so one that a visitor makes is not visited. Stops at the first true. */
bool levels_any(Query *query, LevelVisitor visit, void *context);
/* The CTE that an entry of this level's range table reads. owner gets the level that defines it. */
CommonTableExpr *levels_find_cte(const Level *level, const RangeTblEntry *rte, const Level **owner);
/* The planner inlines a CTE by this count. One whose only use has been copied stays inlined, or its
 * unused columns would be computed. */
void levels_count_cte_references(Query *query);

/* A row that has changed meanwhile is checked again, in a way that depends on the plan's joins. */
bool levels_lock_rows(Query *query);

/* Whether this level may read a sorted subquery, a function or a list, whose order a filter keeps
 * and a join or a UNION ALL does not. */
bool levels_may_read_sorted(const Level *level);

/* Where the conditions stand that every row must meet: in WHERE, and in the inner joins that no
 * outer join is around. Each is a Node **. */
List *levels_conditions(const Query *query);

RangeTblEntry *levels_subquery_entry(Query *subquery, const char *alias);
/* A SELECT of no columns from this one entry. */
Query *levels_select_from(RangeTblEntry *rte, Node *condition);
