/* Notices that a class's cure has been applied, for the history to tell what came of it. */
#pragma once

#include "shim/store/store.h"

/* After a run of a class with a cure in this variant. usual_ms is what its calls took before. */
void cured_look(const MarginVariantKey *key, double usual_ms);
