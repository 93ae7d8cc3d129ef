/* The plans of statements that are too quick for the store, so that the history can tell of the
 * flip that makes one slow. They share a fixed number of slots, which go to the most frequent. */
#pragma once

#include "shim/store/shared.h"

/* Asked at each such run. It takes no lock, and seldom says yes. */
bool quick_plans_want(const MarginClassKey *key, const PlannedStmt *stmt);
void quick_plans_put(const MarginClassKey *key, MarginSketch sketch, double ms);
/* Hands the class's plan over to its watch, if it has a slot. */
void quick_plans_take(const MarginClassKey *key, MarginClassWatch *watch);
