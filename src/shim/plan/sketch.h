/* A plan in a few words, so that the history can say what a flip changed. The old plan is gone by
 * then, and its index may be too. */
#pragma once

#include "shim/base/compat.h"

#include "border/events.h"

/* Its shape is left 0. */
MarginSketch sketch_draw(const PlannedStmt *stmt);
/* When a plan is about to run. Does nothing for a shape of 0, or one that it has lately seen. */
void sketch_note(uint64 queryid, uint32 shape, const PlannedStmt *stmt);
/* NULL if this connection has none. Reads no catalog. */
const MarginSketch *sketch_find(uint64 queryid, uint32 shape);
