/* The facts around one call of a statement, and what its top-level statement has spent. */
#pragma once

#include "border/route.h"
#include "shim/statement/statement.h"
#include "shim/trial/guard.h"

/* pg_hint_plan's hints are the user's word on the plan, like enable_* = off. */
bool call_is_hinted(const Statement *statement);
/* control: the MarginControlKind on its class, or 0. */
MarginObstacle call_lasting_obstacle(const Statement *statement, int control);
MarginCall call_facts(MarginObstacle lasting);
/* What may go on work that could turn out to be in vain. Infinite without a timeout. */
double call_spare_ms(void);
/* Runs a planning that stock would not do. Those that are cut off have a share of the timeout to
 * themselves, so that a rescue which has spent its own does not keep later calls from its winner.
 */
MarginEnding call_plan_within_timeout(Guarded planning);
/* How long the statement had until a timeout that has passed; or 0. */
double call_expired_timeout_ms(void);
void call_spend(double searched_ms, double tried_ms);
/* In the extended protocol a statement that was bound at this time is executed at another. */
void call_continues(TimestampTz bound_at);
