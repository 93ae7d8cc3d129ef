/* Stock's plan without a check, and what must be kept in case its run is to be rescued. */
#pragma once

#include "border/route.h"
#include "shim/statement/plan_tag.h"

/* What was decided, for the executor hooks and for EXPLAIN. */
typedef struct Account {
    PlanTag tag; /* unless it was skipped */
    MarginFinding finding;
    MarginState state;
    MarginSkip skip;
} Account;

/* Whether a statement that is cheap can be left to the quiet path without asking the store. */
bool decide_is_asleep(const Statement *statement);
/* The arguments are those of decide(). */
PlannedStmt *decide_quietly(Statement *statement, Query *query, int control, Account *account);

/* In resolve, a generic plan is decided on at each execution, when its values are known. */
bool awaits_values(const Statement *statement, int control);
PlannedStmt *decide_at_execution(Statement *statement, Query *query, Account *account);

bool can_keep_for_rescue(const Statement *statement, Query *query, bool awaits);
/* Sets statement->query, and returns its ticket, if a rescue may need it. */
uint32 keep_for_rescue(Statement *statement, Query *query, int control);
PlanTag statement_tag(const Statement *statement, MarginObstacle lasting);
