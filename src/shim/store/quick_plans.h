/* The plans of statements that are too quick for the store, so that the history can tell of the
 * flip that makes one slow. They share a fixed number of slots, which go to the most frequent. */
#pragma once

#include "shim/store/shared.h"

/* For each such run. It is nearly always one read of shared memory. */
void quick_plans_note(const MarginClassKey *key, const PlannedStmt *stmt, double ms);
/* Hands the class's plan over to its watch, if it has a slot. */
void quick_plans_take(const MarginClassKey *key, MarginClassWatch *watch);
