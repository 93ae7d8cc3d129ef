/* All contact with the planner: planning a statement with some decisions forbidden. */
#pragma once

#include "shim/base/compat.h"

#include "optimizer/planner.h"

#include "shim/planner/statement.h"

/* What the planner knew about a table or an index, and the plan no longer says. */
typedef struct ScanFacts {
    Oid table;
    Oid index; /* InvalidOid for the table itself */
    AttrNumber first_column;
    int columns;
    double pages;
    double rows;
    double all_visible;
    double height;
    List *paths; /* of PathFacts */
} ScanFacts;

typedef struct PathFacts {
    Cost cost;
    Selectivity selectivity;
} PathFacts;

typedef struct Planning {
    const MarginRecipe *recipe; /* NULL forbids nothing */
    bool wants_facts;
    const MarginOutline *mold; /* if not NULL, all that it lacks is forbidden too */

    PlannedStmt *stmt;
    List *facts; /* of ScanFacts */
    uint32 schema;
    uint32 statistics; /* changes when they or a table's size do */
    bool offers_inexact;
    bool offers_hypothetical;
    bool lacks_index; /* that the mold needs */
} Planning;

/* Takes over planner_hook for `hook`; the functions below go on to the one before it. */
void steering_install_hooks(planner_hook_type hook);
/* The families that the user's enable_* settings forbid. */
uint32 steering_user_forbidden(void);
/* Scribbles on query. */
void steering_plan(const Statement *statement, Query *query, ParamListInfo params,
                   Planning *planning);
/* Plans as if we were not there, even inside a steered planning. */
PlannedStmt *steering_plan_stock(Query *query, const char *source, int cursor_options,
                                 ParamListInfo params);
