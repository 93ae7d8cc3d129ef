#include "border/check.h"

#include "core/api/or_else.h"
#include "core/policy/check.h"
#include "core/race/audit.h"

#include <algorithm>

struct MarginCheck : margin::Check {
    using Check::Check;
    bool broken = false;

    // Once it has run out of memory, its next step says so.
    template <typename Call> void attempt(const Call &call) noexcept {
        broken = broken || margin::or_else(true, [&] {
                     call();
                     return false;
                 });
    }
};

MarginCheck *margin_check_begin(const MarginCheckInput *input) {
    return margin::or_else<MarginCheck *>(nullptr, [&] { return new MarginCheck(*input); });
}

MarginStep margin_check_next(MarginCheck *check) {
    MarginStep step{MARGIN_OUT_OF_MEMORY, {}, -1, 0, 0, 0, nullptr};
    check->attempt([&] { step = check->next(); });
    return step;
}

int margin_check_planned(MarginCheck *check, const MarginPlan *plan, double ms) {
    int candidate = -1;
    check->attempt([&] { candidate = check->planned(plan, ms); });
    return candidate;
}

void margin_check_weighed(MarginCheck *check, int candidate, uint32_t risks) {
    check->attempt([&] { check->weighed(static_cast<size_t>(candidate), risks); });
}

void margin_check_planning_blocked(MarginCheck *check, double ms) {
    check->attempt([&] { check->planning_blocked(ms); });
}

void margin_check_tried(MarginCheck *check, const MarginTrial *trial) {
    check->attempt([&] { check->tried(*trial); });
}

void margin_check_paused(MarginCheck *check, const MarginPause *pause) {
    check->attempt([&] { check->paused(*pause); });
}

MarginLead margin_check_lead(const MarginCheck *check) {
    return margin::or_else(MARGIN_NO_LEAD, [&] { return check->lead(); });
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
