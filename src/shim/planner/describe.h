/* Translates a PlannedStmt into the core's plan model. */
#pragma once

#include "border/route.h"
#include "shim/planner/steering.h"

typedef struct Description {
    MarginPlan plan;
    MarginNode *nodes;
    Plan **sources; /* of each node */
    int workers;
    MarginSkip skip; /* why this plan cannot be compared with others, if so */
} Description;

/* Without facts, there is enough for the plan's shape and no more. */
Description describe_plan(const Statement *statement, PlannedStmt *stmt, List *facts);
/* The plan as the core recognises it. */
MarginPlanned describe_planning(const Statement *statement, const Planning *planning, int *workers);
/* The OIDs of the indexes that the plan scans. */
List *describe_indexes(PlannedStmt *stmt);
/* Adds the rows counted by a run. It allocates nothing, so it is safe after an error. */
void describe_counts(Description *description, PlanState *state, bool finished);
