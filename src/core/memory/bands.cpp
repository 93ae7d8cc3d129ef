#include "core/memory/bands.h"

#include "core/memory/known_plans.h"
#include "core/memory/slots.h"
#include "core/race/times.h"

#include <algorithm>
#include <iterator>

namespace margin {
namespace {

// On different constants, before a band lends the winner to others.
constexpr uint32_t kWinsToLend = 2;
constexpr float kFastestRise = 1.01F;

template <typename Class> auto *find(Class &class_, uint32_t key) {
    return find_slot(class_.bands, [key](const MarginBand &band) { return band.key == key; });
}

// A loan has a long memory, as one that a slow call had ended would give no more times.
float one_calls_part(double ms) {
    return static_cast<float>(ms / (kTellingCalls * kTellingCalls + 1));
}

void add_winners_time(MarginBand &band, double ms) {
    band.usual_winner_ms += one_calls_part(ms - band.usual_winner_ms);
}

// The default plan does not run meanwhile. So what it may have been ahead by wears down the slow
// calls that the loan rests on, until it has to show them again.
void charge_possible_loss(MarginBand &band) {
    const float lent_ms = std::min(band.usual_winner_ms, band.usual_default_ms);
    band.usual_default_ms -= one_calls_part(std::max(0.0F, lent_ms - band.fastest_default_ms));
}

void note_winner(MarginBand &band, uint64_t variant_key, const MarginCheckResult &result) {
    const MarginChoice &choice = result.variant.choice;
    const auto lent_ms = static_cast<float>(choice.winner_ms + result.planning_ms);
    if (band.wins > 0 && band.winner_shape == choice.outline.shape) {
        band.wins += band.sample != variant_key ? 1 : 0;
        add_to_usual(band.usual_winner_ms, lent_ms);
    } else {
        band.wins = 1;
        band.winner_shape = choice.outline.shape;
        band.usual_winner_ms = lent_ms;
    }
    // A plan that was given up has not shown itself fast, however early that was. One that was
    // outrun is about to show its whole time.
    if (!result.outran)
        add_default_time(
            band, std::max(choice.replaced_ms, result.rescued ? 2 * band.usual_winner_ms : 0));
}

} // namespace

const MarginBand *find_band(const MarginClass &class_, uint32_t key) {
    return find(class_, key);
}

MarginBand &claim_band(MarginClass &class_, uint32_t key) {
    if (MarginBand *found = find(class_, key))
        return *found;
    MarginBand &least = *std::min_element(
        std::begin(class_.bands), std::end(class_.bands), [](const auto &left, const auto &right) {
            return left.calls + left.checks < right.calls + right.checks;
        });
    least = {};
    least.key = key;
    return least;
}

bool band_lends(const MarginBand &band) {
    return band.wins >= kWinsToLend << std::min(band.strikes, 16U) &&
           kClearLead * band.usual_winner_ms < band.usual_default_ms &&
           band.usual_winner_ms < kClearLead * band.fastest_default_ms;
}

void add_default_time(MarginBand &band, double ms) {
    const auto time = static_cast<float>(ms);
    if (band.usual_default_ms == 0)
        band.fastest_default_ms = band.usual_default_ms = time;
    band.fastest_default_ms = std::min(time, band.fastest_default_ms * kFastestRise);
    add_to_usual(band.usual_default_ms, time);
}

void note_check(MarginBand &band, uint64_t variant_key, const MarginCheckResult &result) {
    band.checks++;
    // The first checks follow one another, so that a verdict soon has the wins to be lent.
    band.next_check =
        band.calls + (band.checks <= kWinsToLend ? 0 : int64_t{2} << std::min(band.checks, 30U));
    if (result.new_winner)
        note_winner(band, variant_key, result);
    else if (result.trials > 0 && !margin_is_verdict(result.variant.choice.state))
        band.wins = 0;
    if (result.new_winner || band.wins == 0)
        band.sample = variant_key;
}

// Rescues in a row are wins, after which calls start with the plan that rescued them.
void note_default_run(MarginBand &band, const MarginExecution &execution) {
    band.calls++;
    band.total_ms += execution.ms;
    if (execution.outran_rivals) {
        band.wins = 0;
    } else if (execution.was_rescued && execution.rescuer == band.winner_shape) {
        band.wins++;
        add_winners_time(band, execution.answer_ms);
    }
    if (!execution.was_rescued)
        add_default_time(band, execution.ms);
}

// A plan that is the faster on average loses a call now and then, which is no strike.
void note_loan(MarginBand &band, const MarginExecution &execution) {
    const bool has_failed = execution.was_rescued
                                ? is_far_faster(execution.answer_ms, execution.ms)
                                : execution.ending != MARGIN_FINISHED || execution.was_outrun;
    band.calls++;
    if (band_lends(band) && (has_failed || is_far_slower(execution.ms, band.usual_default_ms))) {
        band.wins = 0;
        band.strikes++;
    }
    add_winners_time(band, execution.ms + execution.answer_ms);
    if (execution.by_default)
        add_default_time(band, execution.answer_ms);
    else
        charge_possible_loss(band);
}

} // namespace margin
