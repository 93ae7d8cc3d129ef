#include "core/memory/savings.h"

#include <algorithm>
#include <cmath>

#include "core/memory/bands.h"
#include "core/memory/clock.h"
#include "core/memory/runs.h"

namespace margin {
namespace {

// Constants differ, so an estimate goes by several timings. The calls between them double this
// many times. Later ones take under 1% of the time that the class's calls really take.
constexpr uint32_t kFirstTimings = 7;
// A shorter one still takes the worker about this long.
constexpr double kLeastTimingMs = 20;

double open_estimate_ms(const MarginUntimed &untimed) {
    const double ms = untimed.calls * untimed.default_ms - untimed.ms;
    return untimed.timings > 0 ? ms : std::max(0.0, ms);
}

} // namespace

extern "C" MarginSavings margin_savings_of(const MarginClass *class_) {
    const double balance_ms = class_->estimated_ms + open_estimate_ms(class_->untimed);
    const double estimated_ms = std::max(0.0, balance_ms);
    return {class_->saved_ms + estimated_ms, estimated_ms,
            class_->lost_ms + estimated_ms - balance_ms, class_->learning_ms, class_->worker_ms};
}

extern "C" bool margin_savings_are_lower_bound(const MarginClass *class_) {
    return class_->untimed.timings == 0 &&
           (class_->untimed.calls > 0 || class_->untimed.default_ms > 0);
}

void note_untimed_call(MarginClass &class_, double ms) {
    class_.untimed.calls++;
    class_.untimed.calls_since_request++;
    class_.untimed.ms += ms;
}

extern "C" void margin_record_default_time(MarginClass *class_, double ms, bool finished) {
    MarginUntimed &untimed = class_->untimed;
    const auto time = static_cast<float>(ms);
    if (!finished && time <= untimed.default_ms)
        return;
    untimed.timings += finished ? 1 : 0;
    untimed.default_ms += (time - untimed.default_ms) /
                          static_cast<float>(std::clamp(untimed.timings, 1U, 2 * kFirstTimings));
    if (untimed.timings < kFirstTimings)
        return;
    // A later time says little of the calls before this one.
    class_->estimated_ms += open_estimate_ms(untimed);
    untimed.calls = untimed.ms = 0;
}

bool takes_turn_to_time_default(MarginClass &class_) {
    MarginUntimed &untimed = class_.untimed;
    const double price_ms =
        2 * std::max<double>(kLeastTimingMs, untimed.default_ms); // it runs twice
    const double wait =
        std::exp2(std::min(untimed.requests, kFirstTimings)) *
        (untimed.requests < kFirstTimings ? 1 : std::max(1.0, price_ms / (class_.usual_ms + 0.1)));
    if (untimed.calls_since_request < wait)
        return false;
    untimed.requests++;
    untimed.calls_since_request = 0;
    return true;
}

// A few calls pay for the one that turns a lower bound into an estimate. Others only refine that,
// and busy CPUs get them once they cost callers a small part of what they save.
extern "C" bool margin_timing_is_paid_for(const MarginClass *class_) {
    const MarginUntimed &untimed = class_->untimed;
    return untimed.requests >= (untimed.timings == 0 ? kTellingCalls : kFirstTimings - 1);
}

extern "C" double margin_stake_of_bands_ms(const MarginClass *class_) {
    double ms = 0;
    for (const MarginBand &band : class_->bands)
        ms +=
            band_lends(band) || class_->pinned_variant != 0 ? 0 : band.total_ms * band.stake_share;
    return ms;
}

// An index is advised only if it halves the statement's work.
extern "C" double margin_cure_saving_ms(const MarginClass *class_, bool is_index) {
    const MarginSavings savings = margin_savings_of(class_);
    const double stock_ms = class_->total_ms + savings.saved_ms - savings.lost_ms;
    return std::max({class_->stake_ms, savings.saved_ms, is_index ? stock_ms / 2 : 0});
}

extern "C" void margin_add_to_hour(MarginHour *hours, int64_t at, const MarginSavings *before,
                                   const MarginSavings *after) {
    const int64_t number = at / us(1h);
    MarginHour &hour = hours[number % MARGIN_HOURS];
    if (hour.start != number * us(1h))
        hour = {number * us(1h), {}};
    for (const auto field :
         {&MarginSavings::saved_ms, &MarginSavings::estimated_ms, &MarginSavings::lost_ms,
          &MarginSavings::spent_ms, &MarginSavings::worker_ms})
        hour.savings.*field += after->*field - before->*field;
}

extern "C" bool margin_hour_is_recent(const MarginHour *hour, int64_t now) {
    return hour->start != 0 && now - hour->start < MARGIN_HOURS * us(1h);
}

} // namespace margin
