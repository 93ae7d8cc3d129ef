#include "core/race/scout.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace margin {
namespace {

constexpr double kShortestMs = 1;
constexpr double kGrowth = 3;
// A rival that was cut off this near the target has missed it.
constexpr double kNear = 0.85;
// A recipe of which nothing is known goes before a rival's second trial, and after its first.
constexpr double kLeadTurn = 1.5;
constexpr double kPatience = 0.4;
constexpr double kHearsayLimit = kGrowth * kGrowth * kGrowth;
constexpr double kCheapestFirst = 0.01;
constexpr unsigned kMostRuns = 16;

bool is_hot(const MarginRecipe &recipe, MarginRelations hot) {
    return recipe.rule_count > 0 && recipe.rules[recipe.rule_count - 1].relations == hot;
}

template <typename List, typename Matches> void erase_if(List &list, const Matches &matches) {
    list.erase(std::remove_if(list.begin(), list.end(), matches), list.end());
}

} // namespace

float heard_ms(const MarginSharedSearch &search, uint32_t shape) {
    for (const MarginEvidence &evidence : search.evidence)
        if (evidence.shape == shape)
            return evidence.ms;
    return 0;
}

Scout::Scout(Field &field, MarginVariant &variant, Errand errand)
    : field_(field), variant_(variant), errand_(std::move(errand)) {}

void Scout::gather_leads() {
    bool first = true;
    for (const MarginRecipe &recipe : field_.take_recipes()) {
        const uint32_t key = hash_of(recipe);
        const auto *known =
            std::find_if(std::begin(variant_.evidence), std::end(variant_.evidence),
                         [key](const MarginEvidence &evidence) { return evidence.recipe == key; });
        if (std::exchange(first, false) && field_.on_trail() && !trail_)
            trail_ = recipe;
        else if (known != std::end(variant_.evidence))
            entrants_.push_back({recipe, *known, false});
        else if (std::count(std::begin(variant_.barren), std::end(variant_.barren), key) == 0)
            leads_.push_back(recipe);
    }
    std::stable_partition(leads_.begin(), leads_.end(),
                          [&](const MarginRecipe &lead) { return is_hot(lead, errand_.hot); });
}

bool Scout::is_left_out(uint32_t shape) const {
    return std::any_of(errand_.left_out.begin(), errand_.left_out.end(), [shape](uint32_t out) {
        return out == shape || out == without_jit(shape); // a trial compiles nothing
    });
}

const MarginEvidence &Scout::evidence(const Entrant &entrant) const {
    const auto planned = field_.find(entrant.remembered.shape);
    return planned ? field_.candidates()[*planned].evidence : entrant.remembered;
}

bool Scout::is_open(const MarginEvidence &evidence, double target_ms) const {
    return evidence.failed == 0 && evidence.runs < kMostRuns && !is_left_out(evidence.shape) &&
           evidence.ms < kNear * target_ms;
}

// The least of target, target / 3, target / 9 ... that would show something new.
double Scout::next_allowance(double lower_bound_ms) const {
    const double least_ms = std::max({kShortestMs, field_.planning_ms(), 1.5 * lower_bound_ms});
    double allowance = strangers_target_ms();
    if (std::isinf(allowance)) {
        for (allowance = kShortestMs; allowance < least_ms;)
            allowance *= kGrowth;
        return allowance;
    }
    while (allowance / kGrowth >= least_ms)
        allowance /= kGrowth;
    return allowance;
}

// Its trial, or the planning that must come first. That is not begun unless both can be paid for.
Wish Scout::try_shape(const MarginRecipe &recipe, uint32_t shape, double allowance_ms,
                      double planning_ms) const {
    if (const auto planned = field_.find(shape))
        return {{MARGIN_RUN_TRIAL, {}, static_cast<int>(*planned), allowance_ms, 0},
                allowance_ms,
                Claim::kStranger};
    return {{MARGIN_PLAN_RIVAL, recipe, -1, 0, 0}, planning_ms + allowance_ms, Claim::kStranger};
}

std::optional<Wish> Scout::favourite(double planning_ms) {
    for (const Favourite &next : errand_.favourites) {
        const auto planned = field_.find(next.shape);
        const bool can_be_had = planned || !is_empty(next.recipe);
        if (next.claim == Claim::kKnown && next.allowance_ms > errand_.worth_ms)
            continue;
        if (!can_be_had && trail_)
            return Wish{{MARGIN_PLAN_RIVAL, *trail_, -1, 0, 0}, planning_ms, next.claim};
        if (!can_be_had || is_left_out(next.shape) ||
            (planned && !is_open(field_.candidates()[*planned].evidence, errand_.target_ms)))
            continue;
        Wish wish = try_shape(next.recipe, next.shape,
                              std::min(next.allowance_ms, errand_.target_ms), planning_ms);
        wish.claim = next.claim;
        return wish;
    }
    return std::nullopt;
}

// A rival waits if its estimate is dearer than the default plan proved to be, or if it has overrun
// its estimate too, and so is likely to share the default plan's mistake.
double Scout::delay(const MarginEvidence &own) const {
    const bool overran = own.ms > kGrowth * own.cost * errand_.ms_per_cost;
    return std::pow(std::max(1.0, own.cost / errand_.true_cost), kPatience) * (overran ? 2 : 1) *
           std::pow(std::max(1.0F, own.cost), kCheapestFirst);
}

std::optional<Wish> Scout::most_promising(double planning_ms) {
    std::optional<Wish> best;
    double best_turn = std::numeric_limits<double>::infinity();
    const bool has_room = field_.candidates().size() < MARGIN_MAX_CANDIDATES;
    if (!leads_.empty() && !errand_.favourites_only && has_room &&
        variant_.barren[MARGIN_BARREN_RECIPES - 1] == 0) {
        best = Wish{{MARGIN_PLAN_RIVAL, leads_.front(), -1, 0, 0}, planning_ms, Claim::kStranger};
        best_turn = kLeadTurn * (next_allowance(0) + planning_ms);
    }
    for (const Entrant &entrant : entrants_) {
        const MarginEvidence &own = evidence(entrant);
        if (!is_open(own, strangers_target_ms()) || own.cost > errand_.most_cost)
            continue;
        // The short turns that it has failed with other constants are left out.
        const double heard = errand_.hearsay == nullptr
                                 ? 0
                                 : std::min<double>(heard_ms(*errand_.hearsay, own.shape),
                                                    errand_.target_ms / kHearsayLimit);
        const Wish wish = try_shape(entrant.recipe, own.shape,
                                    next_allowance(std::max<double>(own.ms, heard)), planning_ms);
        const double turn = wish.price_ms * (entrant.is_hot ? 0.5 : 1) * delay(own);
        if (turn < best_turn && (has_room || wish.step.action == MARGIN_RUN_TRIAL)) {
            best_turn = turn;
            best = wish;
        }
    }
    return best;
}

std::optional<Wish> Scout::wish(double planning_ms) {
    std::optional<Wish> wish;
    gather_leads();
    is_searching_ = false;
    if (field_.plannings() == 0) {
        const Claim claim = errand_.needs_trail          ? Claim::kAtOnce
                            : errand_.favourites.empty() ? Claim::kStranger
                                                         : errand_.favourites[0].claim;
        wish = {{MARGIN_PLAN_DEFAULT, {}, 0, 0, 0}, 2 * planning_ms + kShortestMs, claim};
    } else if (field_.candidates().empty()) {
        return std::nullopt;
    } else if (trail_ && (errand_.needs_trail || is_empty(*trail_))) {
        wish = {{MARGIN_PLAN_RIVAL, *trail_, -1, 0, 0}, planning_ms, Claim::kAtOnce};
    } else if (!(wish = favourite(planning_ms))) {
        wish = most_promising(planning_ms);
        is_searching_ = true;
    }
    if (wish)
        asked_ = wish->step.recipe;
    return wish;
}

void Scout::note_barren(const MarginRecipe &recipe) {
    auto *place = std::find(std::begin(variant_.barren), std::end(variant_.barren), 0U);
    if (place != std::end(variant_.barren))
        *place = hash_of(recipe);
}

void Scout::planned(int candidate) {
    const uint32_t key = hash_of(asked_);
    const auto was_asked = [key](const MarginRecipe &recipe) { return hash_of(recipe) == key; };
    const bool was_lead = std::any_of(leads_.begin(), leads_.end(), was_asked);
    has_searched_ |= is_searching_;
    erase_if(leads_, was_asked);
    if (trail_ && was_asked(*trail_))
        trail_.reset();

    // A recipe need not give the plan that it gave before, under other statistics or constants.
    Candidate *made =
        candidate >= 0 ? &field_.candidates()[static_cast<size_t>(candidate)] : nullptr;
    const auto misses = [&](const MarginRecipe &recipe, uint32_t shape) {
        return !is_empty(recipe) && was_asked(recipe) && !field_.find(shape);
    };
    erase_if(entrants_,
             [&](const Entrant &own) { return misses(own.recipe, own.remembered.shape); });
    for (Favourite &favourite : errand_.favourites)
        if (made != nullptr && misses(favourite.recipe, favourite.shape))
            favourite.shape = made->plan.shape();
    erase_if(errand_.favourites,
             [&](const Favourite &own) { return misses(own.recipe, own.shape); });

    const auto has_shape = [&](const Entrant &own) {
        return own.remembered.shape == made->plan.shape();
    };
    const bool is_new =
        made != nullptr && std::none_of(entrants_.begin(), entrants_.end(), has_shape);
    if (was_lead && (!is_new || made->evidence.recipe != 0))
        note_barren(asked_);
    if (!is_new)
        return;
    made->evidence.cost = static_cast<float>(made->ranking_cost());
    if (was_lead && made->evidence.recipe == 0)
        made->evidence.recipe = key;
    if (!errand_.favourites_only)
        entrants_.push_back({asked_, made->evidence, is_hot(asked_, errand_.hot)});
}

bool Scout::tried(size_t candidate, const MarginTrial &trial, double allowance_ms) {
    Candidate &plan = field_.candidates()[candidate];
    MarginEvidence &own = plan.evidence;
    const auto was_tried = [&](const Favourite &favourite) { return favourite.shape == own.shape; };
    auto &favourites = errand_.favourites;
    const auto favourite = std::find_if(favourites.begin(), favourites.end(), was_tried);
    const bool was_favourite = favourite != favourites.end();
    // Whatever runs in the default plan's place must never be far slower than it.
    const bool gets_another_turn =
        was_favourite && favourite->claim >= Claim::kTrusted && (own.runs == 0 || candidate == 0);
    erase_if(favourites, was_tried);
    if (gets_another_turn)
        favourites.insert(
            std::find_if(favourites.begin(), favourites.end(),
                         [](const Favourite &next) { return next.claim < Claim::kTrusted; }),
            {plan.recipe, own.shape, kGrowth * std::max(kShortestMs, allowance_ms),
             Claim::kTrusted});
    else if (was_favourite && errand_.favourites_only) // it gets further turns all the same
        entrants_.push_back({plan.recipe, own, false});

    has_searched_ |= is_searching_;
    own.runs++;
    own.failed = trial.ending == MARGIN_FAILED ? 1 : 0;
    own.finished = trial.ending == MARGIN_FINISHED ? 1 : 0;
    // A trial that waited for a CPU has still had its turn.
    const double ms =
        own.finished != 0 ? trial.ms + plan.planning_ms : std::max(trial.ms, kNear * allowance_ms);
    own.ms = own.finished != 0 ? static_cast<float>(ms)
                               : std::max(own.ms, static_cast<float>(ms * 1.01));
    return own.finished != 0 && ms <= errand_.target_ms;
}

double Scout::next_cost() const {
    double least = 0;
    for (const Entrant &entrant : entrants_) {
        const double cost = evidence(entrant).cost;
        if (cost > errand_.most_cost && (least == 0 || cost < least))
            least = cost;
    }
    return least;
}

} // namespace margin
