/* A stored statement's race, run away from its own session: by the worker, or on request. */
#pragma once

#include "border/check.h"
#include "shim/driver/inspect.h"
#include "shim/store/store.h"

typedef struct Review {
    MarginObstacle obstacle; /* why there is no result, if there is none */
    const char *error;
    bool done;
    MarginFinding finding;
    bool gave_way; /* to others who want the CPUs */
    bool met_lock; /* so another attempt may get further */
} Review;

/* Otherwise the sample's names or values mean something else now, or here. */
bool review_is_of(const Inspection *inspection, const MarginVariantKey *key, const Texts *sample,
                  uint32 shape);

/* MARGIN_DECIDE may change the statement's plan; MARGIN_PROPOSE never does. shape is that of the
 * default plan in the statement's own session; 0 takes the one that was last checked. What a pin's
 * statement shows goes to a variant beside it. */
Review review_variant(const MarginVariantKey *key, uint32 shape, MarginPurpose purpose);
