/* Makes a pin for a statement that is at hand, and keeps up one that a planning has followed. */
#pragma once

#include "shim/statement/statement.h"
#include "shim/store/pins.h"

/*
 * Set the order's recipe, outline and grounds, and the times if they are known. This plans the
 * statement under guard and fills in the rest, in the current memory context, for pins_put. An
 * outline with a shape of 0 stands for the planner's own plan. order.lapse says if the plan cannot
 * be made. It raises an error if not even the planner's can.
 */
void pin_describe(const Statement *statement, Pin *pin);
/* The plan that a pin of this choice would give the statement; NULL if the pin would lapse. */
PlannedStmt *pin_plan(const Statement *statement, const MarginChoice *choice);
/* A copy that outlasts a replay. */
Pin *pin_copy(const Pin *pin, MemoryContext context);
/* is_own: the pin's constants and settings are the statement's. */
void pin_note_planning(const Statement *statement, const MarginMove *move,
                       PlannedStmt *enforced /* or NULL */, bool is_own);
