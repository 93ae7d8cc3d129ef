#include "core/race/field.h"

#include "core/plan/eager.h"
#include "core/plan/io_model.h"
#include "core/plan/outline.h"

#include <algorithm>
#include <iterator>

namespace margin {
namespace {

// The first search leaves room among the candidates for searching on from a winner.
constexpr size_t kFirstCandidates = 32;
// About half of all recipes give a new plan. A search from a winner gets half as many.
constexpr int kFirstPlannings = 2 * kFirstCandidates;
// Times that a search goes on from a winner.
constexpr size_t kMostBranches = 3;

// A plan that is dearer for these constants gets a longer turn.
void take_for(Candidate &candidate, const Field::Known &plan) {
    candidate.turn_ms =
        std::max(candidate.turn_ms,
                 plan.turn_ms * std::clamp(candidate.cost / (plan.outline.cost + 1), 1.0, kGrowth));
    candidate.is_trusted |= plan.is_trusted;
}

} // namespace

Field::Field(const MarginCheckInput &input, const MarginVariant &known)
    : settings_(input.settings), default_is_generic_(input.default_is_generic), known_(known),
      search_(input.user_forbidden,
              input.on_request || input.occasion.obstacle == MARGIN_NO_OBSTACLE ? input.rewrites
                                                                                : 0),
      required_(input.required), hot_(input.paused.outlook.hot), most_plannings_(kFirstPlannings),
      most_candidates_(kFirstCandidates) {
    candidates_.reserve(MARGIN_MAX_CANDIDATES);
}

void Field::expect(std::vector<Known> plans) {
    expected_ = std::move(plans);
    for (Candidate &candidate : candidates_)
        recognise(candidate);
}

void Field::recognise(Candidate &candidate) const {
    for (const Known &plan : expected_) {
        if (plan.outline.shape != candidate.plan.shape())
            continue;
        take_for(candidate, plan);
        candidate.is_incumbent |= plan.is_incumbent && &candidate != candidates_.data();
    }
}

const Field::Known *Field::next_known() const {
    const auto is_missing = [&](const Known &plan) {
        return !find(plan.outline.shape) &&
               std::count(given_up_.begin(), given_up_.end(), plan.outline.shape) == 0;
    };
    const auto plan = std::find_if(expected_.begin(), expected_.end(), is_missing);
    return plan != expected_.end() ? &*plan : nullptr;
}

bool Field::has_recipes() const {
    return !candidates_.empty() && (next_known() != nullptr || !search_.exhausted());
}

bool Field::rewrites_next() const {
    const Known *known = next_known();
    return !awaits_trunk() && has_recipes() &&
           rewrites(known != nullptr ? known->recipe : search_.peek());
}

bool Field::is_seeking() const {
    const Known *known = next_known();
    return awaits_trunk() || (known != nullptr && known->is_incumbent);
}

void Field::prefer(const MarginRecipe &recipe) {
    if (awaits_trunk())
        preferred_.push_back(recipe); // until there is a plan to branch from
    else if (has_recipes())
        search_.recall(recipe);
}

void Field::weigh_jit(double compile_ms, bool in_vain) {
    compile_ms_ = compile_ms;
    trunk_.families = in_vain ? bit(MARGIN_NO_JIT) : 0;
}

bool Field::branch_from(size_t candidate) {
    if (branched_.size() >= kMostBranches || candidates_.size() >= MARGIN_MAX_CANDIDATES ||
        enforces_outline(candidates_[candidate].recipe) ||
        std::count(branched_.begin(), branched_.end(), candidate) > 0)
        return false;
    branched_.push_back(candidate);
    most_plannings_ = plannings_ + kFirstPlannings / 2;
    most_candidates_ = MARGIN_MAX_CANDIDATES;
    search_.branch_from(candidates_[candidate].plan, candidates_[candidate].recipe);
    return true;
}

bool Field::can_go_on() const {
    return plannings_ == 0 || (has_recipes() && has_room() &&
                               settings_.search_budget_ms - search_ms_ >= planning_ms());
}

MarginStep Field::take_next() {
    const Known *known = awaits_trunk() ? nullptr : next_known();
    if (known == nullptr || (!is_empty(known->recipe) && !enforces_outline(known->recipe) &&
                             search_.recall(known->recipe)))
        return request(search_.next().value_or(MarginRecipe{}));
    MarginRecipe recipe = known->recipe;
    recipe.families |= bit(MARGIN_NO_STRAYING);
    MarginStep step = request(recipe);
    given_up_.push_back(known->outline.shape);
    step.enforced = &pending_known_.emplace(*known).outline;
    return step;
}

std::optional<MarginStep> Field::next() {
    if (can_go_on())
        return take_next();
    cut_short_ |= has_recipes();
    search_.abandon();
    for (const Known &plan : expected_)
        given_up_.push_back(plan.outline.shape);
    return std::nullopt;
}

MarginStep Field::request(const MarginRecipe &recipe) {
    pending_ = recipe;
    pending_known_.reset();
    if (plannings_ > 0 && !margin_only_drops_jit(&recipe) && !is_empty(recipe))
        pending_.families |= required_;
    // A wider search for a join order can take any time, and must leave some for the others.
    const double left_ms = settings_.search_budget_ms - search_ms_;
    return {plannings_ == 0 ? MARGIN_PLAN_DEFAULT : MARGIN_PLAN_RIVAL,
            pending_,
            -1,
            rewrites(recipe) ? left_ms / 2 : left_ms,
            0,
            0,
            enforces_outline(recipe) ? &known_.choice.outline : nullptr};
}

int Field::add(const MarginPlan *source, double ms) {
    plannings_++;
    search_ms_ += ms;
    if (source == nullptr)
        return -1;
    Candidate candidate{Plan(*source), pending_, source->cost};
    const bool is_default = candidates_.empty();
    // A generic plan's estimates are for no values in particular, so the planner's custom plan is
    // its first rival, and the one that the others branch from.
    const bool is_trunk = plannings_ == (default_is_generic_ ? 2 : 1);
    if (is_default)
        default_planning_ms_ = ms;
    if (is_default && default_is_generic_)
        search_.recall({});
    candidate.io_bytes = io_bytes(candidate.plan, settings_);
    if (is_trunk && !is_default) {
        candidates_[0].cost = candidate.cost;
        candidates_[0].io_bytes = candidate.io_bytes;
    }
    if (is_trunk) {
        search_.branch_from(candidate.plan, trunk_);
        search_.prefer(hot_);
        for (const MarginRecipe &recipe : preferred_)
            search_.recall(recipe);
    }
    // An outline leaves a little open, such as whether workers are worth it for these constants.
    const auto same = find(candidate.plan.shape());
    if (pending_known_ && same != size_t{0} &&
        first_stray(candidate.plan, pending_known_->outline) < 0)
        take_for(same ? candidates_[*same] : candidate, *pending_known_);
    const bool is_dearer = rewrites(pending_) || enforces_outline(pending_);
    candidate.planning_ms = default_is_generic_ && !is_default && !margin_only_drops_jit(&pending_)
                                ? ms
                            : is_dearer ? std::max(0.0, ms - default_planning_ms_)
                                        : 0;
    // A plain recipe is planned faster, and can be searched on from.
    if (same && !is_dearer && enforces_outline(candidates_[*same].recipe)) {
        candidates_[*same].recipe = pending_;
        candidates_[*same].planning_ms = candidate.planning_ms;
    }
    if (same)
        return -1;

    candidate.compile_ms = candidate.plan.drops_jit() ? 0 : compile_ms_;
    candidate.evidence.shape = candidate.plan.shape();
    for (const MarginEvidence &evidence : known_.evidence)
        if (evidence.shape == candidate.plan.shape())
            candidate.evidence = evidence;
    recognise(candidates_.emplace_back(std::move(candidate)));
    charge_penalties();
    return static_cast<int>(candidates_.size()) - 1;
}

void Field::charge_penalties() {
    stoppable_ |= stoppable_joins(candidates_.back().plan);
    if (stoppable_ == 0)
        return;
    const std::vector<MarginSize> sizes(std::begin(known_.sizes), std::end(known_.sizes));
    for (Candidate &candidate : candidates_) {
        candidate.penalty_unit =
            settings_.cpu_tuple_cost *
            eager_rows(candidate.plan, stoppable_, settings_.eager_min_rows, sizes);
        candidate.penalty = settings_.eager_penalty * candidate.penalty_unit;
    }
}

std::vector<MarginEvidence> Field::evidence(size_t count) const {
    std::vector<MarginEvidence> kept;
    for (const Candidate &candidate : candidates_)
        if (candidate.evidence.runs > 0)
            kept.push_back(candidate.evidence);
    for (const MarginEvidence &evidence : known_.evidence)
        if (evidence.shape != 0 && !find(evidence.shape))
            kept.push_back(evidence);
    kept.resize(count);
    return kept;
}

std::optional<size_t> Field::find(uint32_t shape) const {
    for (size_t i = 0; i < candidates_.size(); i++)
        if (candidates_[i].plan.shape() == shape)
            return i;
    return std::nullopt;
}

} // namespace margin
