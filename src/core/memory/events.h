// Which changes to a class are events, and what is said of them.
#pragma once

#include "border/events.h"

namespace margin {

bool choice_is_news(const MarginVariantWatch &watch, const MarginChoice &choice,
                    bool any_constants);
bool tell_choice(const MarginWatched &watched, MarginEvent &event);
bool tell_flip(const MarginWatched &watched, const MarginExecution &execution,
               const MarginSketch *sketch, MarginEvent &event);
bool tell_rescue(const MarginWatched &watched, const MarginExecution &execution,
                 MarginEvent &event);
bool tell_harm(const MarginWatched &watched, MarginEvent &event);
bool tell_cure(const MarginWatched &watched, const MarginExecution &execution, MarginEvent &event);
void catch_up(MarginVariantWatch &watch, const MarginVariant &variant, bool any_constants);
bool take_event_log_turn(MarginClassWatch &watch, const MarginEvent &event, double interval_ms,
                         int64_t now);
MarginShelf shelf_of(const MarginEvent &event);

} // namespace margin
