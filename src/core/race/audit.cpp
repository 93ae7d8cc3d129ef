#include "core/race/audit.h"

#include <cmath>
#include <limits>

namespace margin {
namespace {

// A plan's rank is the plans surely below it less those surely above it (Gehan's score). That is
// the centred midrank where there are only ties, and claims no order that a cut-off run hides.
template <typename Below>
std::vector<double> ranks(const std::vector<Work> &plans, const Below &below) {
    std::vector<double> scores(plans.size());
    for (size_t i = 0; i < plans.size(); i++)
        for (const Work &other : plans)
            scores[i] += (below(other, plans[i]) ? 1 : 0) - (below(plans[i], other) ? 1 : 0);
    return scores;
}

template <typename Amount>
MarginScore score(const Candidates &candidates, size_t chosen, const Amount &amount) {
    const auto ran = [](const Candidate &plan) {
        return plan.evidence.runs > 0 && plan.evidence.failed == 0;
    };
    std::vector<Work> plans;
    double least = NAN;
    for (const Candidate &plan : candidates) {
        if (!ran(plan))
            continue;
        plans.push_back({plan.ranking_cost(), amount(plan), plan.evidence.finished == 0});
        if (plan.evidence.finished > 0)
            least = std::fmin(least, amount(plan));
    }
    const double own = ran(candidates[chosen]) ? amount(candidates[chosen]) : NAN;
    const double baseline = ran(candidates[0]) ? amount(candidates[0]) : NAN;
    const double within_optimal = own / least;
    return {spearman(plans), within_optimal < 1 ? NAN : within_optimal, own / baseline};
}

} // namespace

double spearman(const std::vector<Work> &plans) {
    if (plans.size() < 3)
        return NAN;
    const auto by_cost =
        ranks(plans, [](const Work &left, const Work &right) { return left.cost < right.cost; });
    const auto by_work = ranks(plans, [](const Work &left, const Work &right) {
        return !left.lower_bound &&
               (left.amount < right.amount || (right.lower_bound && left.amount == right.amount));
    });
    double both = 0;
    double costs = 0;
    double works = 0;
    for (size_t i = 0; i < plans.size(); i++) {
        both += by_cost[i] * by_work[i];
        costs += by_cost[i] * by_cost[i];
        works += by_work[i] * by_work[i];
    }
    return costs > 0 && works > 0 ? both / std::sqrt(costs * works) : NAN;
}

MarginAudit audit(const Candidates &candidates, size_t chosen) {
    MarginAudit result{static_cast<int>(candidates.size()), 0, {}, {}};
    for (const Candidate &plan : candidates)
        result.cut_off += plan.evidence.finished == 0 && plan.evidence.failed == 0 ? 1 : 0;
    result.time = score(candidates, chosen,
                        [](const Candidate &plan) { return std::fmax(1e-3, plan.evidence.ms); });
    result.buffers =
        score(candidates, chosen, [](const Candidate &plan) { return std::fmax(1, plan.buffers); });
    return result;
}

} // namespace margin
