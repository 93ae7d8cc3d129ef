#include "cli/bench/plan_times.h"

#include <algorithm>
#include <stdexcept>

namespace margin::cli {

void PlanTimes::record(const Plan &sighting) {
    const auto known = std::find_if(plans_.begin(), plans_.end(), [&](const Plan &plan) {
        return plan.outline == sighting.outline;
    });
    if (known == plans_.end()) {
        plans_.push_back(sighting);
        return;
    }
    if (known->difference.empty() && known->source != "stock")
        known->difference = sighting.difference;
    if (!known->cost)
        known->cost = sighting.cost;
    if (sighting.ms && (!known->ms || *sighting.ms < *known->ms))
        known->ms = sighting.ms;
    known->at_least_ms = std::max(known->at_least_ms, sighting.at_least_ms);
}

const Plan *PlanTimes::find(const std::string &outline) const {
    const auto found = std::find_if(plans_.begin(), plans_.end(),
                                    [&](const Plan &plan) { return plan.outline == outline; });
    return found == plans_.end() ? nullptr : &*found;
}

double PlanTimes::ms_of(const std::string &outline) const {
    const Plan *plan = find(outline);
    if (plan == nullptr || !plan->ms)
        throw std::logic_error("a plan was never timed");
    return *plan->ms;
}

const Plan &PlanTimes::fastest() const {
    const Plan *fastest = nullptr;
    for (const Plan &plan : plans_)
        if (plan.ms && (fastest == nullptr || *plan.ms < *fastest->ms))
            fastest = &plan;
    if (fastest == nullptr)
        throw std::logic_error("no plan was timed");
    return *fastest;
}

bool PlanTimes::could_be_fastest(const std::string &outline) const {
    const Plan *plan = find(outline);
    if (plan == nullptr)
        return true;
    const double fastest_ms = *fastest().ms;
    return plan->ms ? *plan->ms <= contender_ratio * fastest_ms : plan->at_least_ms < fastest_ms;
}

} // namespace margin::cli
