// Merges a finished check into the stored class and variant, which may have moved on meanwhile.
#include "border/check.h"

#include "border/records.h"
#include "border/rescue.h"
#include "border/savings.h"
#include "core/memory/bands.h"
#include "core/memory/known_plans.h"
#include "core/memory/runs.h"
#include "core/memory/savings.h"

#include <algorithm>
#include <iterator>

namespace margin {
namespace {

// What the band's checks have shown also holds for its calls before them. Returns the change in
// the time at stake.
double reprice(MarginBand &band, const MarginFinding &finding) {
    const double share = stake_share(finding);
    const float before = band.stake_share;
    if (finding.outcome != MARGIN_UNDECIDED) {
        band.raced_ms += finding.default_ms;
        band.gained_ms += share * finding.default_ms;
    }
    band.stake_share =
        static_cast<float>(band.raced_ms > 0 ? band.gained_ms / band.raced_ms : share);
    return band.total_ms * (band.stake_share - before);
}

bool wins_in_a_band(const MarginClass &class_, uint32_t shape) {
    return std::any_of(
        std::begin(class_.bands), std::end(class_.bands),
        [shape](const MarginBand &band) { return band.wins > 0 && band.winner_shape == shape; });
}

bool is_operators(const MarginChoice &choice) {
    return choice.grounds == MARGIN_BY_USER || choice.grounds == MARGIN_FORCED ||
           choice.grounds == MARGIN_FROZEN;
}

// A race outranks another check that ended meanwhile, but neither an operator nor a real run.
bool is_overtaken(const MarginVariant &stored, const MarginCheckResult &result) {
    const MarginChoice &checked = result.variant.choice;
    return stored.epoch != result.read_epoch &&
           (result.trials == 0 || is_operators(stored.choice) || is_operators(checked) ||
            stored.choice.strikes > checked.strikes || stored.stale != 0);
}

void keep_runs_of_choice(MarginChoice &merged, const MarginChoice &stored) {
    merged.saved_ms = stored.saved_ms;
    merged.lost_ms = stored.lost_ms;
    if (merged.decided_at != stored.decided_at || merged.outline.shape != stored.outline.shape)
        return;
    merged.runs = stored.runs;
    merged.slow_runs = stored.slow_runs;
    if (merged.state == MARGIN_PROBATION && stored.state == MARGIN_CONFIRMED)
        merged.state = MARGIN_CONFIRMED;
}

// The check worked on a copy, while the statement went on running.
void keep_runs(MarginVariant &merged, const MarginVariant &stored) {
    if (stored.renewals == merged.renewals) {
        merged.stale = stored.stale;
        if (stored.sight.shape == merged.sight.shape && stored.runs.calls > merged.runs.calls)
            merged.runs = stored.runs;
    }
    merged.calls = std::max(stored.calls, merged.calls);
    merged.rescues = stored.rescues;
    keep_runs_of_choice(merged.choice, stored.choice);
}

} // namespace

extern "C" bool margin_commit_check(MarginClass *class_, MarginVariant *variant,
                                    uint64_t variant_key, const MarginCheckResult *result,
                                    int64_t now) {
    if (result->search_met_lock)
        return false;
    class_->checks++;
    class_->races += result->first_race ? 1 : 0;
    class_->race_ms += result->trial_ms;
    class_->search_ms = result->variant.search_ms;
    class_->last_seen = now;
    class_->ran_long = 0;
    class_->stays_in_session = 0;
    if (result->vain_ms > 0)
        class_->back_off = {std::max(class_->back_off.run_ms, static_cast<float>(result->vain_ms)),
                            class_->back_off.owed_ms + static_cast<float>(result->learning_ms)};
    if (is_overtaken(*variant, *result))
        return false;

    const double stake = variant->finding.outcome == MARGIN_UNCHECKED
                             ? variant->choice.saved_ms
                             : margin_variant_stake_ms(variant);
    MarginBand &band = claim_band(*class_, result->variant.sight.band);
    // Its runs have been counted as its band's.
    const double own_ms = variant->finding.outcome == MARGIN_UNCHECKED
                              ? std::min(band.total_ms, result->variant.runs.total_ms)
                              : 0;
    MarginVariant merged = result->variant;
    keep_runs(merged, *variant);
    merged.checked_at_call = merged.calls;
    merged.epoch = std::max(variant->epoch, merged.epoch) + 1;
    merged.last_seen = now;
    merged.settings = variant->settings;
    merged.constants = variant->constants;
    *variant = merged;

    band.total_ms -= own_ms;
    class_->stake_ms += margin_variant_stake_ms(variant) - stake - own_ms * band.stake_share;
    class_->stake_ms = std::max(0.0, class_->stake_ms + reprice(band, merged.finding));
    if (result->new_winner) {
        class_->gap_sum +=
            static_cast<float>(std::max(0.0, stake_share(merged.finding) - result->earlier_gap));
        class_->calm_calls = 0; // or a quiet planning would cache the default plan again
    }
    if (result->planning_ms > 0)
        class_->planning_ms = static_cast<float>(result->planning_ms);
    if (result->new_winner && result->rescuer.ms == 0) {
        const MarginChoice &choice = merged.choice;
        if (merged.runs.calls > 0 && merged.runs.rescued == 0)
            margin_record_default_time(class_, choice.replaced_ms, true);
        if (usual_ms(class_->known, merged.outline.shape) == 0)
            know(class_->known, {}, merged.outline, choice.replaced_ms);
        MarginKnownPlan &plan =
            know(class_->known, choice.recipe, choice.outline, choice.winner_ms);
        // A plan that beats one too quick to be paused is no likelier to rescue a slow one.
        if (is_far_faster(choice.winner_ms, choice.replaced_ms) &&
            choice.replaced_ms >= MARGIN_FIRST_PAUSE_MS)
            note_rescue(plan);
    }
    forget_recent(*class_, variant_key);
    note_check(band, variant_key, *result);
    return true;
}

extern "C" void margin_record_rescue(MarginClass *class_, const MarginCheckResult *result,
                                     double whole_ms, bool is_own) {
    for (const uint32_t shape : result->missed)
        if (!wins_in_a_band(*class_, shape))
            note_miss(class_->known, shape);
    // A plan that was about to finish may be beaten too, which is no reason to try again.
    const MarginKnownPlan &rescuer = result->rescuer;
    if (rescuer.ms > 0) {
        MarginKnownPlan &plan = know(class_->known, rescuer.recipe, rescuer.outline, rescuer.ms);
        if (is_far_faster(rescuer.ms, whole_ms) || plan.score > 0)
            note_rescue(plan);
    }
    if (is_own && !result->is_routine)
        class_->learning_ms += result->learning_ms;
    if (result->planning_ms > 0)
        class_->planning_ms = static_cast<float>(result->planning_ms);
}

} // namespace margin
