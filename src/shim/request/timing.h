/* Plain runs of a stored statement's plans, away from its own session. */
#pragma once

#include "shim/store/store.h"

/* For the worker: times the default plan, so that savings can be told. False if it met a lock. */
bool timing_of_default(const MarginVariantKey *key);

typedef struct Harm {
    bool is_known;
    double planners_ms; /* 0 if the plan does none */
    double pinned_ms;
    bool was_cut_off;
} Harm;

/* What the plan that is chosen for other constants would do to these. */
Harm timing_of_harm(const Stored *stored, const MarginChoice *choice);
