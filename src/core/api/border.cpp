// The calls of border.h that allocate. Every exception stops here.
#include "core/plan/advice.h"
#include "core/policy/check.h"
#include "core/race/audit.h"

#include <algorithm>

struct MarginCheck : margin::Check {
    using Check::Check;
    bool broken = false;
};

namespace {

template <typename Result, typename Call>
Result or_else(Result failure, const Call &call) noexcept {
    try {
        return call();
    } catch (...) {
        return failure;
    }
}

} // namespace

uint32_t margin_plan_shape(const MarginPlan *plan) {
    return or_else(0U, [&] { return margin::shape_of(*plan); });
}

MarginCheck *margin_check_begin(const MarginCheckInput *input) {
    return or_else<MarginCheck *>(nullptr, [&] { return new MarginCheck(*input); });
}

MarginStep margin_check_next(MarginCheck *check) {
    const MarginStep failure{MARGIN_OUT_OF_MEMORY, {}, -1, 0, 0};
    return check->broken ? failure : or_else(failure, [&] { return check->next(); });
}

int margin_check_planned(MarginCheck *check, const MarginPlan *plan, double ms) {
    constexpr int kFailed = -2;
    const int candidate = or_else(kFailed, [&] { return check->planned(plan, ms); });
    check->broken |= candidate == kFailed;
    return std::max(-1, candidate);
}

void margin_check_planning_blocked(MarginCheck *check, double ms) {
    check->planning_blocked(ms);
}

void margin_check_tried(MarginCheck *check, const MarginTrial *trial) {
    check->tried(*trial);
}

const MarginCheckResult *margin_check_result(const MarginCheck *check) {
    return &check->result();
}

bool margin_check_candidate(MarginCheck *check, int candidate, MarginCandidate *out) {
    return or_else(false, [&] {
        *out = check->describe(static_cast<size_t>(candidate));
        return true;
    });
}

bool margin_check_audit(const MarginCheck *check, MarginAudit *out) {
    return or_else(false, [&] {
        *out = margin::audit(check->candidates(), static_cast<size_t>(check->result().chosen));
        return true;
    });
}

void margin_check_end(MarginCheck *check) {
    delete check;
}

int margin_find_surprises(const MarginPlan *counted, MarginSurprise *out, int capacity) {
    return or_else(-1, [&] {
        const auto found = margin::surprises(margin::Plan(*counted));
        const int count = std::min(capacity, static_cast<int>(found.size()));
        std::copy_n(found.begin(), count, out);
        return count;
    });
}
