#include "border/events.h"

#include "core/memory/events.h"
#include "core/memory/flips.h"
#include "core/memory/timeline.h"

#include <array>

const char *margin_event_name(MarginEventKind kind) {
    static constexpr std::array names{"flipped",  "rescued",   "lapsed",    "restored", "adopted",
                                      "held",     "suspended", "withdrawn", "pinned",   "forced",
                                      "frozen",   "released",  "rejected",  "excluded", "reset",
                                      "disabled", "enabled",   "harmful",   "cured"};
    static_assert(names.size() == MARGIN_EVENT_KINDS);
    return names[kind];
}

MarginShelf margin_event_shelf(const MarginEvent *event) {
    return margin::shelf_of(*event);
}

bool margin_choice_is_news(const MarginVariantWatch *watch, const MarginChoice *choice,
                           bool any_constants) {
    return margin::choice_is_news(*watch, *choice, any_constants);
}

bool margin_tell_choice(const MarginWatched *watched, MarginEvent *event) {
    return margin::tell_choice(*watched, *event);
}

bool margin_tell_flip(const MarginWatched *watched, const MarginExecution *execution,
                      const MarginSketch *sketch, MarginEvent *event) {
    return margin::tell_flip(*watched, *execution, sketch, *event);
}

bool margin_tell_rescue(const MarginWatched *watched, const MarginExecution *execution,
                        MarginEvent *event) {
    return margin::tell_rescue(*watched, *execution, *event);
}

bool margin_tell_harm(const MarginWatched *watched, MarginEvent *event) {
    return margin::tell_harm(*watched, *event);
}

bool margin_tell_cure(const MarginWatched *watched, const MarginExecution *execution,
                      MarginEvent *event) {
    return margin::tell_cure(*watched, *execution, *event);
}

void margin_add_to_timeline(MarginTimeline *timeline, const MarginExecution *execution) {
    margin::add_to_timeline(*timeline, execution->now, execution->ms + execution->answer_ms);
}

void margin_watch_from_quick_plan(MarginClassWatch *watch, const MarginSketch *sketch, double ms) {
    margin::watch_from_quick_plan(*watch, *sketch, ms);
}

void margin_catch_up(MarginVariantWatch *watch, const MarginVariant *variant, bool any_constants) {
    margin::catch_up(*watch, *variant, any_constants);
}

bool margin_take_event_log_turn(MarginClassWatch *watch, const MarginEvent *event,
                                double interval_ms, int64_t now) {
    return margin::take_event_log_turn(*watch, *event, interval_ms, now);
}
