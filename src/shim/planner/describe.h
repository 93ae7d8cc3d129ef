/* Translates a PlannedStmt into the core's plan model. */
#pragma once

#include "shim/planner/steering.h"

typedef struct Description {
    MarginPlan plan;
    MarginNode *nodes;
    Plan **sources; /* of each node */
    int workers;
    Skip skip; /* why this plan cannot be compared with others, if so */
} Description;

/* Without facts, there is enough for the plan's shape and no more. */
Description describe_plan(const Statement *statement, PlannedStmt *stmt, List *facts);
/* Adds the rows counted by a run. It allocates nothing, so it is safe after an error. */
void describe_counts(Description *description, PlanState *state, bool finished);
