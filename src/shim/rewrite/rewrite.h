/* What a rule is made of. To add one, write its file, give it a MarginFamily and list it in
 * rewrites.c. A rule must give the statement's rows for all data, by the argument in its file. */
#pragma once

#include "shim/rewrite/levels.h"

typedef struct PlannerOptions {
    int cursor_options;
    int join_collapse_limit;
    int from_collapse_limit;
    int geqo_threshold;
} PlannerOptions;

typedef struct Rewrite {
    const char *name; /* in a hint and in an export */
    const char *difference;
    const char *advice;

    /* For a rule that has no visit. */
    bool (*applies)(Query *query, int cursor_options);
    /* Optional: whether it may beat the planner's plan. */
    bool (*is_nominated)(PlannedStmt *planners, bool is_read_whole);

    /* It has one of these. The first changes one level of a query that locks no rows, and returns
     * false; or, without `changes`, says whether it would. */
    bool (*visit)(const Level *level, bool changes);
    void (*change_options)(PlannerOptions *options);
    void (*change_plan)(PlannedStmt *stmt);
} Rewrite;

extern const Rewrite rewrite_all_rows;
extern const Rewrite rewrite_remember_subqueries;
extern const Rewrite rewrite_not_in;
extern const Rewrite rewrite_split_or;
extern const Rewrite rewrite_inline_ctes;
extern const Rewrite rewrite_materialize_ctes;
extern const Rewrite rewrite_join_orders;
