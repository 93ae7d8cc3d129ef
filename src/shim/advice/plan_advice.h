/* What makes a plan slow where we have no rival that mends it. */
#pragma once

#include "shim/advice/advice_item.h"
#include "shim/planner/describe.h"

/* A list of Advice, from a run that has counted its rows. */
List *plan_advice(PlannedStmt *stmt, const Description *counted);
