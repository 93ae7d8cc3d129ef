// What a check leaves behind: the variant to store, and its candidates in words.
#include "core/policy/check.h"

#include "core/memory/bounds.h"
#include "core/memory/runs.h"
#include "core/plan/outline.h"
#include "core/policy/account.h"
#include "core/policy/compiling.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace margin {
namespace {

// No later planning of the same statement gets past these.
bool is_lasting(MarginObstacle obstacle) {
    return (obstacle >= MARGIN_CURSOR && obstacle <= MARGIN_DEFAULT_FAILED) ||
           obstacle == MARGIN_TRANSITION_TABLE;
}

} // namespace

void Check::finish() {
    result_.candidates = static_cast<int>(candidates().size());
    result_.search_ms = field_.search_ms();
    result_.planning_ms = field_.planning_ms();
    result_.cut_short = field_.cut_short() || (!rescue_ && !uncompiled_ && field_.has_recipes());
    const bool awaits_proof = unproven_winner() && (insists_on_proof() || (!surveys() && proof()));
    if (awaits_proof && needed_ms_ == 0) { // its proof run did not get to the end
        needed_ms_ = kClearLead * contest_.default_ms();
        obstacle_ = obstacle_ != MARGIN_NO_OBSTACLE ? obstacle_ : MARGIN_BUDGET_SPENT;
    }
    if (obstacle_ == MARGIN_BUDGET_SPENT && input_.occasion.reviews)
        obstacle_ = MARGIN_REVIEW_BUDGET_SPENT;
    if (result_.met_lock || (halt_ != MARGIN_NO_OBSTACLE && field_.has_recipes()))
        needed_ms_ = std::max(needed_ms_, kShortestAllowanceMs);
    if (input_.occasion.is_paced && field_.cut_short() && field_.has_room())
        needed_ms_ = std::max(needed_ms_, 2 * field_.search_ms()); // for the rest of its search
    if (input_.occasion.is_paced && result_.trials > 0 && !contest_.winner() && !incumbent())
        result_.vain_ms = memory_.variant.runs.least_ms;

    MarginVariant &variant = result_.variant = memory_.variant;
    auto evidence = field_.evidence(MARGIN_MAX_CANDIDATES);
    if (uncompiled_) // earlier trials did not know what compiling takes
        evidence.assign(evidence.size(), {});
    std::copy(evidence.begin(), evidence.end(), std::begin(variant.evidence));
    result_.first_race = result_.trials > 0 && variant.raced == 0;
    variant.raced |= result_.first_race ? 1 : 0;
    const bool resumed = variant.raced != 0 && !result_.first_race;
    variant.spent_ms += static_cast<float>(worked_ms_ + (resumed ? result_.search_ms : 0));
    variant.lifetime_spent_ms += result_.trial_ms + result_.search_ms;
    variant.search_ms = static_cast<float>(result_.search_ms);
    variant.needed_ms = is_lasting(obstacle_) ? 0 : static_cast<float>(needed_ms_);
    variant.sight = input_.sight;
    variant.outline = outline_of(candidates()[0].plan);
    variant.ms_since_check = 0;
    variant.best_ms = 0;
    variant.queued_at = 0;
    variant.wants_sizes = input_.settings.eager_penalty > 0 && field_.has_lazy_plan() &&
                                  variant.sizes[0].relation == 0 && variant.sizes_changed == 0
                              ? 1
                              : 0;
    variant.stale = variant.sizes_changed = 0;

    // A survey is no race: the plan that the statement would get does not depend on it.
    std::vector<MarginEvidence> surveyed;
    if (input_.purpose == MARGIN_MEASURE) {
        obstacle_ = MARGIN_EXPLAINING;
        for (Candidate &candidate : field_.candidates())
            surveyed.push_back(std::exchange(candidate.evidence, {}));
    }
    const MarginVariant &before = remembered_.variant;
    const bool trusted = misestimate(memory_.role, before.runs, before.sight.cost,
                                     before.finding.io_bytes) <= kOverrun;
    conclude({input_, field_, contest_, bounds(), obstacle_, incumbent(), before.runs, trusted,
              awaits_proof,
              in_vain_.shape != 0 ? field_.find(without_jit(in_vain_.shape)) : std::nullopt,
              in_vain_},
             result_);

    for (size_t i = 0; i < surveyed.size(); i++)
        field_.candidates()[i].evidence = surveyed[i];
}

MarginCandidate Check::describe(size_t index) {
    const Candidate &candidate = candidates().at(index);
    const MarginEvidence &evidence = candidate.evidence;
    const bool ran = evidence.runs > 0 && evidence.failed == 0;
    const bool is_custom =
        input_.default_is_generic && index > 0 && !margin_only_drops_jit(&candidate.recipe);
    const char *words = nullptr;
    if (index > 0)
        words =
            words_
                .emplace_back(difference(candidate.plan, candidates()[0].plan, aliases_, is_custom))
                .c_str();
    return {words,
            words_.emplace_back(hint(candidate.plan, aliases_, is_custom)).c_str(),
            candidate.recipe,
            outline_of(candidate.plan),
            candidate.cost,
            margin_of(candidates(), index),
            candidate.penalty_unit,
            candidate.io_bytes,
            ran ? evidence.ms : -1,
            ran ? candidate.buffers : -1,
            ran && evidence.finished == 0};
}

} // namespace margin
