/*
 * Generic plans in resolve mode. The plan cache keeps the plan that stock would, so its choice
 * between custom and generic is untouched. We keep the statement, and at each execution, when the
 * values are known, put a custom plan in the generic one's place if a verdict says so.
 */
#pragma once

#include "shim/statement/plan_tag.h"

/* Updates the tag, and perhaps desc's plan. Returns the context that holds such a plan, or NULL. */
MemoryContext generic_decide(QueryDesc *desc, PlanTag *tag);
