/* Carries out a statement's route: the core says what to do next, until there is a plan to run. */
#pragma once

#include "border/route.h"
#include "shim/planner/plan_tag.h"

/* What was decided, for the executor hooks and for EXPLAIN. */
typedef struct Account {
    PlanTag tag; /* unless it was skipped */
    MarginFinding finding;
    MarginState state;
    MarginSkip skip;
} Account;

/* Whether a statement that is cheap can be left to the quiet path without asking the store. */
bool decide_is_asleep(const Statement *statement);

/* `query` is for the planner to scribble on. For a generic plan that is about to run it is NULL,
 * and statement->query is set. control is the MarginControlKind on the class, or 0. */
PlannedStmt *decide_quietly(Statement *statement, Query *query, int control, Account *account);
PlannedStmt *decide(Statement *statement, Query *query, int control, bool is_cheap,
                    Account *account);
