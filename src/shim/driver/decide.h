/* Carries out a statement's route: the core says what to do next, until there is a plan to run. */
#pragma once

#include "shim/driver/quietly.h"

/* `query` is for the planner to scribble on. For a generic plan that is about to run it is NULL,
 * and statement->query is set. control is the MarginControlKind on the class, or 0. */
PlannedStmt *decide(Statement *statement, Query *query, int control, bool is_cheap,
                    Account *account);
