// Which changes to a class are events, and what is said of them.
#include "border/events.h"

#include "core/memory/clock.h"
#include "core/memory/flips.h"
#include "core/race/times.h"

#include "border/pins.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>
#include <string_view>

namespace margin {
namespace {

// A class's allowance for a frequent kind of event: this many at once, then one a minute.
constexpr int64_t kBurst = 5;
constexpr int64_t kRestUs = us(1min);

bool take_allowance(const MarginWatched &watched, MarginEventKind kind) {
    int64_t &rested_at = watched.class_watch->rested_at[kind];
    if (rested_at - watched.now > (kBurst - 1) * kRestUs)
        return false;
    rested_at = std::max(rested_at, watched.now) + kRestUs;
    return true;
}

// ---- Words ----

// Clauses that are joined by semicolons. What does not fit is cut off.
class Detail {
public:
    explicit Detail(MarginEvent &event) : event_(event) {}

    void add(std::string_view words) {
        length_ +=
            words.copy(std::data(event_.detail) + length_, MARGIN_DETAIL_BYTES - 1 - length_);
        event_.detail[length_] = '\0';
    }

    void add_clause(std::string_view words) {
        add(length_ > 0 && !words.empty() ? "; " : "");
        add(words);
    }

    void add_number(double number, int decimals) {
        std::array<char, 64> digits{};
        if (std::snprintf(digits.data(), digits.size(), "%.*f", decimals, number) > 0)
            add(digits.data());
    }

    void add_times(std::string_view before_bound = "", std::string_view after_bound = "") {
        if (event_.before_ms > 0)
            add_time("; ", before_bound, event_.before_ms, " ms before");
        if (event_.after_ms > 0)
            add_time(event_.before_ms > 0 ? ", " : "; ", after_bound, event_.after_ms, " ms after");
    }

private:
    void add_time(std::string_view joint, std::string_view bound, double ms,
                  std::string_view when) {
        add(joint);
        add(bound);
        add_number(ms, ms < 1 ? 3 : ms < 100 ? 1 : 0);
        add(when);
    }

    MarginEvent &event_;
    size_t length_ = 0;
};

std::string_view take_line(std::string_view &lines) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    return line;
}

bool has_line(std::string_view lines, std::string_view line) {
    while (!lines.empty())
        if (take_line(lines) == line)
            return true;
    return false;
}

// Returns whether there were any.
bool add_lines_not_in(Detail &detail, std::string_view lead, std::string_view lines,
                      std::string_view others) {
    bool any = false;
    while (!lines.empty()) {
        const std::string_view line = take_line(lines);
        if (!has_line(others, line)) {
            detail.add(any ? ", " : lead);
            detail.add(line);
            any = true;
        }
    }
    return any;
}

void add_difference(Detail &detail, std::string_view from, std::string_view to) {
    if (from.empty() || to.empty()) {
        add_lines_not_in(detail, "; it had ", from, "");
        add_lines_not_in(detail, "; it now has ", to, "");
        return;
    }
    const bool has_new = add_lines_not_in(detail, "; ", to, from);
    if (!add_lines_not_in(detail, has_new ? " instead of " : "; without ", from, to) && !has_new)
        detail.add_clause("the same scans, arranged in another way");
}

// ---- A choice ----

void note_choice(MarginVariantWatch &watch, const MarginChoice &choice, bool any_constants) {
    watch.was_harmful &= watch.decided_at == choice.decided_at && watch.state == choice.state;
    watch.decided_at = choice.decided_at;
    watch.shape = choice.outline.shape;
    watch.state = static_cast<uint8_t>(choice.state);
    watch.has_lapsed = margin_has_lapsed(&choice);
    watch.any_constants = any_constants;
}

std::optional<MarginEventKind> change_of_pin(const MarginWatched &watched) {
    const MarginVariantWatch &told = *watched.watch;
    const MarginChoice &choice = watched.variant->choice;
    if (told.state != MARGIN_PINNED || told.decided_at != choice.decided_at ||
        (watched.any_constants && !told.any_constants))
        return choice.grounds == MARGIN_FORCED   ? MARGIN_EVENT_FORCED
               : choice.grounds == MARGIN_FROZEN ? MARGIN_EVENT_FROZEN
                                                 : MARGIN_EVENT_PINNED;
    if (told.has_lapsed != margin_has_lapsed(&choice))
        return told.has_lapsed ? MARGIN_EVENT_RESTORED : MARGIN_EVENT_LAPSED;
    return std::nullopt;
}

std::optional<MarginEventKind> change_of_choice(const MarginWatched &watched) {
    const MarginVariantWatch &told = *watched.watch;
    const MarginChoice &choice = watched.variant->choice;
    if (choice.state == MARGIN_PINNED)
        return change_of_pin(watched);
    if (told.state == MARGIN_PINNED)
        return MARGIN_EVENT_RELEASED;
    if (margin_steers(choice.state) &&
        (!margin_steers(told.state) || told.shape != choice.outline.shape ||
         (told.state == MARGIN_HELD && choice.state != MARGIN_HELD)))
        return choice.state == MARGIN_HELD ? MARGIN_EVENT_HELD : MARGIN_EVENT_ADOPTED;
    if (margin_steers(told.state) && !margin_steers(choice.state))
        return choice.state == MARGIN_SUSPENDED ? MARGIN_EVENT_SUSPENDED : MARGIN_EVENT_WITHDRAWN;
    return std::nullopt;
}

bool is_operators(MarginEventKind kind, const MarginChoice &choice) {
    return kind >= MARGIN_EVENT_PINNED ||
           (kind == MARGIN_EVENT_ADOPTED && choice.grounds == MARGIN_IMPORTED) ||
           (kind == MARGIN_EVENT_WITHDRAWN && choice.grounds == MARGIN_BY_USER);
}

const char *reason_of(MarginEventKind kind, const MarginChoice &choice) {
    if (kind == MARGIN_EVENT_RESTORED)
        return "the pin is in force again";
    if (kind == MARGIN_EVENT_RELEASED)
        return margin_steers(choice.state) ? "its plan goes on as an ordinary verdict"
                                           : "the planner chooses again";
    return kind == MARGIN_EVENT_LAPSED
               ? margin_choice_reason(&choice)
               : margin_grounds_text(static_cast<MarginGrounds>(choice.grounds));
}

void set_times(MarginEvent &event, const MarginWatched &watched) {
    const MarginVariant &variant = *watched.variant;
    const MarginChoice &choice = variant.choice;
    const float planners_ms =
        margin_knows_replaced_time(&choice) ? choice.replaced_ms : watched.watch->planners.usual_ms;
    const float chosen_ms = choice.runs.calls > 0 ? choice.runs.last_ms : choice.winner_ms;
    if (!margin_steers(choice.state) || event.kind == MARGIN_EVENT_LAPSED) {
        event.before_ms = chosen_ms;
        event.after_ms = planners_ms;
    } else if (event.kind != MARGIN_EVENT_RELEASED) { // after which the same plan runs
        event.before_ms = planners_ms;
        event.after_ms = chosen_ms;
    }
}

} // namespace

extern "C" bool margin_choice_is_news(const MarginVariantWatch *watch, const MarginChoice *choice,
                                      bool any_constants) {
    return watch->state != choice->state || watch->shape != choice->outline.shape ||
           watch->decided_at != choice->decided_at ||
           watch->has_lapsed != margin_has_lapsed(choice) || watch->any_constants != any_constants;
}

extern "C" bool margin_tell_choice(const MarginWatched *watched, MarginEvent *event) {
    const MarginChoice &choice = watched->variant->choice;
    const auto kind = change_of_choice(*watched);
    // A lapse that is over the allowance stays news, so that it is told later if it lasts.
    if (kind == MARGIN_EVENT_LAPSED && !take_allowance(*watched, MARGIN_EVENT_LAPSED))
        return false;
    const bool was_lapsed = watched->watch->has_lapsed;
    note_choice(*watched->watch, choice, watched->any_constants);
    if (!kind)
        return false;
    if (*kind >= MARGIN_EVENT_PINNED &&
        margin_has_lapsed(&choice)) // the lapse is an event of its own
        watched->watch->has_lapsed = was_lapsed;

    *event = {*kind, watched->why == nullptr && is_operators(*kind, choice), 0, 0, {}};
    set_times(*event, *watched);
    Detail detail(*event);
    detail.add(watched->why != nullptr ? watched->why : reason_of(*kind, choice));
    detail.add(choice.state == MARGIN_PINNED && watched->any_constants &&
                       *kind >= MARGIN_EVENT_PINNED
                   ? ", for any constants"
                   : "");
    detail.add_times(*kind == MARGIN_EVENT_ADOPTED && choice.grounds == MARGIN_RESCUED ? "over "
                                                                                       : "");
    detail.add_clause(watched->difference);
    return true;
}

extern "C" bool margin_tell_flip(const MarginWatched *watched, const MarginExecution *execution,
                                 const MarginSketch *sketch, MarginEvent *event) {
    MarginClassWatch &watch = *watched->class_watch;
    MarginStint *own = watched->watch != nullptr ? &watched->watch->planners : nullptr;
    if (execution->origin != MARGIN_PLANNER)
        return false;
    const auto flip = watch_for_flip(watch, own, *execution, sketch);
    if (!flip || !take_allowance(*watched, MARGIN_EVENT_FLIPPED))
        return false;

    *event = {MARGIN_EVENT_FLIPPED, false, flip->from.usual_ms, flip->to.usual_ms, {}};
    Detail detail(*event);
    detail.add(flip->has_same_constants ? "the planner gave the same constants another plan"
                                        : "the planner gives most calls another plan");
    detail.add_times("", execution->ending != MARGIN_FINISHED ? "over " : "");
    add_difference(detail, sketch_of(watch, flip->from.shape), sketch_of(watch, flip->to.shape));
    return true;
}

extern "C" bool margin_tell_rescue(const MarginWatched *watched, const MarginExecution *execution,
                                   MarginEvent *event) {
    uint32_t &untold = watched->class_watch->untold_rescues;
    if (!execution->was_rescued)
        return false;
    if (!take_allowance(*watched, MARGIN_EVENT_RESCUED)) {
        untold++;
        return false;
    }
    *event = {MARGIN_EVENT_RESCUED,
              false,
              static_cast<float>(execution->ms),
              static_cast<float>(execution->answer_ms),
              {}};
    Detail detail(*event);
    detail.add(execution->by_default ? "the planner's plan took over from a verdict's"
                                     : "another plan took over a run that overran");
    if (untold > 0) {
        detail.add(", and ");
        detail.add_number(untold, 0);
        detail.add(" more since the last entry");
    }
    untold = 0;
    detail.add_times("over ");
    if (watched->variant != nullptr && watched->variant->choice.outline.shape == execution->rescuer)
        detail.add_clause(watched->difference);
    return true;
}

extern "C" bool margin_tell_harm(const MarginWatched *watched, MarginEvent *event) {
    const MarginChoice *pin = watched->variant != nullptr ? &watched->variant->choice : nullptr;
    if (pin == nullptr || pin->state != MARGIN_PINNED || watched->watch->was_harmful ||
        pin->runs.calls < kTellingCalls ||
        !margin_pin_loses(pin->lost_ms - pin->saved_ms, pin->runs.total_ms))
        return false;
    watched->watch->was_harmful = true;
    const auto calls = static_cast<double>(pin->runs.calls);
    const double before_ms = pin->runs.total_ms - pin->lost_ms + pin->saved_ms;
    *event = {MARGIN_EVENT_HARMFUL,
              false,
              static_cast<float>(std::max(0.0, before_ms) / calls),
              static_cast<float>(pin->runs.total_ms / calls),
              {}};
    Detail detail(*event);
    detail.add("the pin has lost ");
    detail.add_number(pin->lost_ms, 0);
    detail.add(" ms and saved ");
    detail.add_number(pin->saved_ms, 0);
    detail.add(" ms");
    detail.add_times();
    return true;
}

extern "C" bool margin_tell_cure(const MarginWatched *watched, const MarginExecution *execution,
                                 MarginEvent *event) {
    MarginCured &cured = watched->class_watch->cured;
    if (cured.before_ms == 0)
        return false;
    cured.total_ms += static_cast<float>(execution->ms + execution->answer_ms);
    if (++cured.calls < kTellingCalls)
        return false;
    *event = {MARGIN_EVENT_CURED, false, cured.before_ms, cured.total_ms / kTellingCalls, {}};
    Detail detail(*event);
    detail.add("the cure was applied for ");
    detail.add(std::data(cured.cause));
    detail.add_times();
    cured.before_ms = 0;
    return true;
}

extern "C" void margin_catch_up(MarginVariantWatch *watch, const MarginVariant *variant,
                                bool any_constants) {
    note_choice(*watch, variant->choice, any_constants);
    if (watch->planners.shape == 0 && variant->runs.calls > 0)
        watch->planners = {variant->sight.shape, 1, variant->runs.least_ms, variant->runs.last_ms};
}

extern "C" bool margin_take_event_log_turn(MarginClassWatch *watch, const MarginEvent *event,
                                           double interval_ms, int64_t now) {
    const uint32_t bit = 1U << event->kind;
    if (event->by_operator)
        return true;
    if (watch->logged_kinds == 0 ||
        static_cast<double>(now - watch->logged_since) >= interval_ms * 1000) {
        watch->logged_kinds = 0;
        watch->logged_since = now;
    }
    const bool is_first = (watch->logged_kinds & bit) == 0;
    watch->logged_kinds |= bit;
    return is_first;
}

extern "C" MarginShelf margin_event_shelf(const MarginEvent *event) {
    if (event->by_operator)
        return MARGIN_SHELF_COMMANDS;
    return event->kind > MARGIN_EVENT_RESTORED ? MARGIN_SHELF_VERDICTS : MARGIN_SHELF_FREQUENT;
}

} // namespace margin
