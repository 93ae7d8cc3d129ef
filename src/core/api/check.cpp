#include "border/check.h"

#include "core/api/or_else.h"
#include "core/policy/check.h"
#include "core/race/audit.h"

#include <algorithm>

struct MarginCheck : margin::Check {
    using Check::Check;
    bool broken = false;
};

MarginCheck *margin_check_begin(const MarginCheckInput *input) {
    return margin::or_else<MarginCheck *>(nullptr, [&] { return new MarginCheck(*input); });
}

MarginStep margin_check_next(MarginCheck *check) {
    const MarginStep failure{MARGIN_OUT_OF_MEMORY, {}, -1, 0, 0, 0};
    return check->broken ? failure : margin::or_else(failure, [&] { return check->next(); });
}

int margin_check_planned(MarginCheck *check, const MarginPlan *plan, double ms) {
    constexpr int kThrew = -2;
    const int candidate = margin::or_else(kThrew, [&] { return check->planned(plan, ms); });
    check->broken |= candidate == kThrew;
    return std::max(-1, candidate);
}

void margin_check_weighed(MarginCheck *check, int candidate, uint32_t risks) {
    check->weighed(static_cast<size_t>(candidate), risks);
}

void margin_check_planning_blocked(MarginCheck *check, double ms) {
    check->planning_blocked(ms);
}

void margin_check_tried(MarginCheck *check, const MarginTrial *trial) {
    check->tried(*trial);
}

void margin_check_paused(MarginCheck *check, const MarginPause *pause) {
    check->broken |= margin::or_else(true, [&] {
        check->paused(*pause);
        return false;
    });
}

MarginLead margin_check_lead(const MarginCheck *check) {
    return check->lead();
}

void margin_check_halt(MarginCheck *check, MarginObstacle why) {
    check->halt(why);
}

void margin_check_saw_schema(MarginCheck *check, uint32_t schema) {
    check->saw_schema(schema);
}

const MarginCheckResult *margin_check_result(const MarginCheck *check) {
    return &check->result();
}

bool margin_check_candidate(MarginCheck *check, int candidate, MarginCandidate *out) {
    return margin::or_else(false, [&] {
        *out = check->describe(static_cast<size_t>(candidate));
        return true;
    });
}

bool margin_check_audit(const MarginCheck *check, MarginAudit *out) {
    return margin::or_else(false, [&] {
        *out = margin::audit(check->candidates(), static_cast<size_t>(check->result().chosen));
        return true;
    });
}

void margin_check_end(MarginCheck *check) {
    delete check;
}
