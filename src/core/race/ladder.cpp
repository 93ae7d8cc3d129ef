#include "core/race/ladder.h"

#include <algorithm>

namespace margin {
namespace {

// The penalty can bring a rival inside the bound, but never puts one outside. Nor does a default
// plan have any lead over a rival that ranks cheaper. A rewrite was not the planner's to choose, so
// it makes no tie.
bool is_inside(const Candidate &planners, const Candidate &rival, double bound) {
    const auto close = [bound](double own, double other) {
        return other <= own || margin_between(own, other) <= bound;
    };
    return !rewrites(rival.recipe) && (close(planners.cost, rival.cost) ||
                                       close(planners.ranking_cost(), rival.ranking_cost()));
}

bool is_dismissed(const Candidate &planners, const Candidate &rival, double io_bound) {
    const bool nominated =
        rival.penalty < planners.penalty && rival.ranking_cost() < planners.ranking_cost();
    return !nominated && rival.io_bytes > planners.io_bytes &&
           margin_between(planners.io_bytes, rival.io_bytes) > io_bound;
}

} // namespace

double margin_of(const Candidates &candidates, size_t rival) {
    return margin_between(candidates[0].ranking_cost(), candidates[rival].ranking_cost());
}

Indexes rivals_inside(const Candidates &candidates, double bound) {
    Indexes inside;
    for (size_t i = 1; i < candidates.size(); i++)
        if (is_inside(candidates[0], candidates[i], bound) &&
            candidates[i].plan.shape() != without_jit(candidates[0].plan.shape()))
            inside.push_back(i);
    std::stable_sort(inside.begin(), inside.end(), [&](size_t left, size_t right) {
        return margin_of(candidates, left) < margin_of(candidates, right);
    });
    return inside;
}

Indexes contenders(const Candidates &candidates, const Bounds &bounds) {
    Indexes left = rivals_inside(candidates, bounds.cost);
    const auto dismissed = [&](size_t i) {
        return is_dismissed(candidates[0], candidates[i], bounds.io);
    };
    left.erase(std::remove_if(left.begin(), left.end(), dismissed), left.end());
    return left;
}

Decision climb_ladder(const Candidates &candidates, const Bounds &bounds, const Contest &contest) {
    const auto winner = contest.winner(); // from this race or an earlier one
    if (rivals_inside(candidates, 1).empty() && !(winner && rewrites(candidates[*winner].recipe)))
        return {MARGIN_ONLY, std::nullopt};
    if (winner)
        return {MARGIN_MEASURED, winner};

    const Indexes inside = rivals_inside(candidates, bounds.cost);
    if (inside.empty())
        return {MARGIN_CLEAR, rivals_inside(candidates, 1).front()};

    const Indexes left = contenders(candidates, bounds);
    if (left.empty())
        return {MARGIN_TIEBREAK, inside.front()};

    for (const size_t rival : left)
        if (!contest.is_settled(rival))
            return {MARGIN_UNDECIDED, rival};
    for (const size_t rival : left)
        if (!contest.lost_to_default(rival))
            return {MARGIN_INDISTINGUISHABLE, rival};
    for (const size_t rival : left)
        if (candidates[rival].returned_other_rows()) // the loser most worth telling of
            return {MARGIN_MEASURED, rival};
    return {MARGIN_MEASURED, left.front()};
}

} // namespace margin
