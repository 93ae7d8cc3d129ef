/* The facts around one call of a statement, and what its top-level statement has spent. */
#pragma once

#include "border/route.h"
#include "shim/planner/statement.h"

/* pg_hint_plan's hints are the user's word on the plan, like enable_* = off. */
bool call_is_hinted(const Statement *statement);
/* control: the MarginControlKind on its class, or 0. */
MarginObstacle call_lasting_obstacle(const Statement *statement, int control);
MarginCall call_facts(MarginObstacle lasting);
void call_spend(double searched_ms, double tried_ms);
/* In the extended protocol a statement that was bound at this time is executed at another. */
void call_continues(TimestampTz bound_at);
