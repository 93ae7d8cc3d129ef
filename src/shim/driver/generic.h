/*
 * Generic plans in resolve mode. The plan cache keeps the plan that stock would, so its choice
 * between custom and generic is untouched. We keep the statement, and at each execution, when the
 * values are known, put a custom plan in the generic one's place if a verdict says so.
 */
#pragma once

#include "shim/driver/decide.h"

/* A statement that can never be tried is checked when it is planned, like any other. */
bool generic_can_keep(const Statement *statement);
PlannedStmt *generic_plan(const Statement *statement, Query *query, Account *account);
/* A lease says that the generic plan is to run with these values. If so, updates the tag. */
bool generic_is_leased(const QueryDesc *desc, PlanTag *tag);
/* The plan to run with these values, in the current memory context. Updates the tag. */
PlannedStmt *generic_decide(const QueryDesc *desc, PlanTag *tag);
bool generic_is_kept(const PlanTag *tag);
