#include "core/race/ranking.h"

#include <algorithm>
#include <cmath>

namespace margin {
namespace {

// An estimate is weak evidence: a rival that costs ten times as much waits 2.5 times as long.
constexpr double kDoubt = 0.4;

} // namespace

void Ranking::note_pause(MarginRelations hot) {
    pauses_[hot] += hot != 0 ? 1 : 0;
    if (pauses_[hot] <= pauses_[hottest_])
        return;
    hottest_ = hot;
    accesses_.clear();
}

const Access &Ranking::access(const Candidates &candidates, size_t index) const {
    while (accesses_.size() < candidates.size())
        accesses_.push_back(access_to(candidates[accesses_.size()].plan, hottest_));
    return accesses_[index];
}

// A rival waits if its estimate is dearer than the default plan proved to be. It waits too if it is
// likely to share that plan's mistake: it has overrun its own estimate, or does the same work where
// that plan's time goes, unless it is a rewrite. Of the rest, the nth waits n times as long, and
// one that is like a likelier one longer still. Any plan may end within a first turn, so there all
// this counts for less. So it does in a race, which knows nothing of where the time goes: its
// cheapest rivals are mostly the default plan with one detail changed.
std::vector<double> Ranking::waits(const Candidates &candidates, const Indexes &rivals,
                                   double default_ms, bool is_rescue) const {
    const double true_cost = std::max(candidates[0].cost, default_ms / ms_per_cost_) + 0.01;
    const auto alike = [&](size_t rival, size_t other) {
        return rewrites(candidates[rival].recipe)
                   ? 0
                   : likeness(access(candidates, rival), access(candidates, other));
    };
    std::vector<double> shared(candidates.size());
    std::vector<double> waits(candidates.size());
    for (const size_t rival : rivals) {
        const Candidate &plan = candidates[rival];
        const bool has_overrun = is_rescue && plan.evidence.ms > kGrowth * plan.cost * ms_per_cost_;
        shared[rival] = std::pow(kGrowth, alike(rival, 0)) * (has_overrun ? 2 : 1);
        waits[rival] =
            shared[rival] * std::pow(std::max(1.0, plan.ranking_cost() / true_cost), kDoubt);
    }
    Indexes ranked = rivals;
    std::stable_sort(ranked.begin(), ranked.end(), [&](size_t left, size_t right) {
        return std::pair(waits[left], candidates[left].cost) <
               std::pair(waits[right], candidates[right].cost);
    });
    for (auto rival = ranked.begin(); rival != ranked.end(); ++rival) {
        const bool is_twin = std::any_of(ranked.begin(), rival,
                                         [&](size_t other) { return alike(*rival, other) > 0; });
        const double own =
            waits[*rival] / shared[*rival] * static_cast<double>(rival - ranked.begin() + 1);
        waits[*rival] =
            shared[*rival] * (is_twin ? kGrowth : 1) *
            (candidates[*rival].evidence.runs == 0 || !is_rescue ? std::pow(own, kDoubt) : own);
    }
    return waits;
}

} // namespace margin
