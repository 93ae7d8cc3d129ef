/* How closely a connection looks at a statement. */
#pragma once

#include "border/feedback.h"

MARGIN_BEGIN_C

/* Of a statement that teaches nothing, one call in this many is looked at and counts for all. */
#define MARGIN_SAMPLE_ONE_IN 64

typedef struct MarginAttention {
    int32_t quick_calls; /* less what slow ones take off */
    uint32_t calls;
    float most_cost;     /* 0 until it has been planned */
    uint16_t wary_calls; /* since new statistics, which may have moved the planner */
    bool probes_next;
    bool was_slow; /* since it was last unguarded, so the word of others does not count */
} MarginAttention;

typedef enum MarginWatch {
    MARGIN_GUARD, /* keep the statement for a rescue, and time it */
    MARGIN_TIME,
    MARGIN_SAMPLE,
    MARGIN_IGNORE /* only notice if it runs long */
} MarginWatch;

bool margin_is_guarded(const MarginAttention *attention);
/* The calls that its next sample stands for. */
uint32_t margin_sample_one_in(const MarginAttention *attention);
/* is_awake: the store wants to hear of some class or constants with its query id. */
MarginWatch margin_watch(const MarginSettings *settings, const MarginAttention *attention,
                         bool is_awake);
/* Whether it will stay under min_cost, as far as can be told before it is planned. */
bool margin_seems_cheap(const MarginSettings *settings, const MarginAttention *attention);
void margin_attend_to_run(MarginAttention *attention, double ms, bool was_rescued);
/* All connections pool their guarded runs in one more entry, which spares each most of its own. */
MarginAttention margin_first_attention(const MarginSettings *settings, const MarginAttention *pool,
                                       uint32_t chance);
void margin_attend_together(MarginAttention *attention, MarginAttention *pool, double ms,
                            bool was_rescued);
void margin_attend_to_statistics(MarginAttention *attention);

/* A plan of this cost gets no second look unless it runs long. */
bool margin_is_cheap(const MarginSettings *settings, double cost);
/* It is too short to be paused or to pay for a full look, so in a class that sleeps only a sample
 * of its like is recorded. */
bool margin_is_routine(const MarginSettings *settings, const MarginExecution *execution);
/* The calls of a class that sleeps take no lock, but for those of its variants that do not. */
bool margin_class_sleeps(const MarginClass *class_);
bool margin_variant_sleeps(const MarginVariant *variant);

MARGIN_END_C
