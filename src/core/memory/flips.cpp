#include "core/memory/flips.h"
#include "core/memory/clock.h"
#include "core/race/times.h"

#include <algorithm>
#include <iterator>

namespace margin {
namespace {

constexpr uint32_t kQuickShape = UINT32_MAX;
constexpr uint32_t kCallsToBeUsual = 5;
constexpr uint32_t kMostCalls = 1U << 28U;
constexpr uint32_t kTurnGrowth = 4;
constexpr int64_t kTurnsForgottenUs = us(24h);

void add_call(MarginStint &stint, uint32_t shape, float ms) {
    if (stint.shape != shape)
        stint = {shape, 0, ms, ms};
    stint.calls = std::min(stint.calls + 1, kMostCalls);
    add_to_usual(stint.usual_ms, ms);
    stint.last_ms = ms;
}

// A quiet run's plan was not looked at. If it took the usual time, it is taken for the usual plan.
uint32_t shape_of(const MarginExecution &execution, const MarginStint &usual) {
    const auto [less, more] = std::minmax({static_cast<float>(execution.ms), usual.last_ms});
    return execution.shape != 0                   ? execution.shape
           : more <= kOverrun * (less + kFixedMs) ? usual.shape
                                                  : 0;
}

std::optional<Flip> watch_constants(MarginStint &own, const MarginExecution &execution) {
    const MarginStint before = own;
    const uint32_t shape = shape_of(execution, own);
    if (shape != 0)
        add_call(own, shape, static_cast<float>(execution.ms));
    if (before.shape == 0 || before.shape == own.shape)
        return std::nullopt;
    return Flip{before, own, true};
}

// Plans that take turns belong to different constants, so a turn of this length is no flip.
void lengthen_turn(MarginClassWatch &watch, uint32_t turn_calls, int64_t now) {
    watch.calls_to_flip =
        std::max(watch.calls_to_flip, std::min(kTurnGrowth * turn_calls, kMostCalls));
    watch.turns_since = now;
}

std::optional<Flip> watch_class(MarginClassWatch &watch, const MarginExecution &execution) {
    const uint32_t shape = shape_of(execution, watch.usual);
    const auto ms = static_cast<float>(execution.ms);
    if (shape == 0)
        return std::nullopt;
    if (watch.usual.shape == 0 || shape == watch.usual.shape) {
        if (watch.rising.calls > 0)
            lengthen_turn(watch, watch.rising.calls, execution.now);
        watch.rising = {};
        add_call(watch.usual, shape, ms);
        return std::nullopt;
    }
    // A third plan votes against the rising one, so that the commonest of the others is left.
    if (shape != watch.rising.shape && watch.rising.calls > 1) {
        watch.rising.calls--;
        return std::nullopt;
    }
    add_call(watch.rising, shape, ms);
    if (execution.now - watch.turns_since > kTurnsForgottenUs)
        watch.calls_to_flip = 0;
    if (watch.rising.calls < std::max(kTellingCalls, watch.calls_to_flip))
        return std::nullopt;

    const Flip flip{watch.usual, watch.rising, false};
    watch.usual = watch.rising;
    watch.rising = {};
    if (flip.from.calls < kCallsToBeUsual)
        return std::nullopt;
    lengthen_turn(watch, flip.to.calls, execution.now);
    return flip;
}

// It takes the place of neither the usual plan's nor the spared one's.
void keep_sketch(MarginClassWatch &watch, const MarginSketch &sketch, uint32_t spared) {
    static_assert(MARGIN_SKETCHES > 2);
    if (std::any_of(std::begin(watch.sketches), std::end(watch.sketches),
                    [&](const MarginSketch &kept) { return kept.shape == sketch.shape; }))
        return;
    for (int tries = 0; tries < MARGIN_SKETCHES; tries++) {
        MarginSketch &place = watch.sketches[watch.next_sketch++ % MARGIN_SKETCHES];
        if (place.shape == 0 || (place.shape != watch.usual.shape && place.shape != spared)) {
            place = sketch;
            return;
        }
    }
}

// The plan of a class's quick days is known again only by its sketch.
void look_for_quick_plan(MarginClassWatch &watch, uint32_t shape, const MarginSketch *sketch) {
    if (watch.usual.shape == kQuickShape && shape != 0 &&
        (sketch == nullptr || sketch_of(watch, kQuickShape) == std::data(sketch->lines)))
        watch.usual.shape = shape;
}

} // namespace

std::optional<Flip> watch_for_flip(MarginClassWatch &watch, MarginStint *own,
                                   const MarginExecution &execution, const MarginSketch *sketch) {
    look_for_quick_plan(watch, execution.shape, sketch);
    if (sketch != nullptr)
        keep_sketch(watch, *sketch, own != nullptr ? own->shape : 0);
    const auto of_constants = own != nullptr ? watch_constants(*own, execution) : std::nullopt;
    const auto of_class = watch_class(watch, execution);
    const auto flip = of_constants ? of_constants : of_class;
    // New statistics move many constants the same way, which is one event.
    if (!flip || (flip->from.shape == watch.told_from && flip->to.shape == watch.told_to))
        return std::nullopt;
    watch.told_from = flip->from.shape;
    watch.told_to = flip->to.shape;
    return flip;
}

extern "C" void margin_watch_from_quick_plan(MarginClassWatch *watch, const MarginSketch *sketch,
                                             double ms) {
    if (sketch->lines[0] == '\0')
        return;
    watch->usual = {kQuickShape, kCallsToBeUsual, static_cast<float>(ms), static_cast<float>(ms)};
    watch->sketches[0] = *sketch;
    watch->sketches[0].shape = kQuickShape;
}

std::string_view sketch_of(const MarginClassWatch &watch, uint32_t shape) {
    for (const MarginSketch &sketch : watch.sketches)
        if (sketch.shape == shape)
            return std::data(sketch.lines);
    return {};
}

} // namespace margin
