/* Watches a real run's effects: writing, locking rows, and computing volatile results. Once the
 * first has begun no other plan can take over, and the time in writes and locks is not the plan's.
 */
#pragma once

#include "shim/driver/stopwatch.h"

typedef struct EffectWatch {
    Stopwatch *stopwatch;
    bool has_begun;
    bool in_effect;     /* just now, and not in the plan that feeds it */
    bool *ends_holding; /* optional: is set at the first volatile result */

    List *taps;
    Stopwatch entered;
    struct EffectWatch *outer;
} EffectWatch;

/* Set the fields up to ends_holding. It must be closed, also after an error. */
void effect_watch_open(EffectWatch *watch);
void effect_watch_add(EffectWatch *watch, PlanState *root, bool is_volatile);
/* Leaves in_effect as it was when the run ended. */
void effect_watch_close(EffectWatch *watch);
