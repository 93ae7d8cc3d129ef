/* What is asked of one planning, and what it shows. */
#pragma once

#include "shim/base/compat.h"

#include "border/plan.h"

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
    const MarginOutline *enforced; /* if not NULL, all that it lacks is forbidden too */

    bool is_hooks_query; /* the very one that the planner hook was given */

    PlannedStmt *stmt;
    List *facts; /* of ScanFacts */
    uint32 schema;
    uint32 statistics; /* changes when they or a table's size do */
    bool offers_inexact;
    bool offers_hypothetical;
    bool lacks_index; /* that the enforced outline needs */
} Planning;
