/* One statement's way through: recall, plan, check if that is due, report, and tag the plan. */
#pragma once

#include "shim/base/plan_cache.h"
#include "shim/planner/plan_tag.h"
#include "shim/planner/statement.h"

/* What was decided, for the executor hooks and for EXPLAIN. */
typedef struct Account {
    PlanTag tag; /* unless it was skipped */
    MarginFinding finding;
    MarginState state;
    Skip skip;
} Account;

/* What is allowed now, for a statement whose lasting obstacle is known. */
MarginOccasion decide_occasion(MarginObstacle lasting);
MarginSettings decide_settings(const MarginMemory *memory);
MarginObstacle decide_lasting_obstacle(const Statement *statement, int control);

/* `query` is for the planner to scribble on, or NULL to have statement->query copied. */
PlannedStmt *decide_plan(Statement *statement, Query *query, MarginMemory *memory,
                         MarginObstacle lasting, Account *account);
PlanTag decide_tag(const Statement *statement, MarginObstacle lasting);
