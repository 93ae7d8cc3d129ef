#include "core/memory/runs.h"

#include "border/records.h"
#include "border/route.h"
#include "core/memory/slots.h"
#include "core/race/contest.h"

#include <algorithm>
#include <iterator>

namespace margin {
namespace {

// least_ms may rise by this much a call: one slow call is noise, and three are a change.
constexpr float kLeastRise = 1.6F;

// Three ties in four are harmless. That weighs as much as races of ties with these bounds in all.
constexpr double kPriorHarm = 0.25;
constexpr double kPriorBounds = 2;

} // namespace

void add_run(MarginRuns &runs, const MarginExecution &execution) {
    const auto ms = static_cast<float>(execution.ms);
    if (execution.ending != MARGIN_FINISHED) { // a lower bound
        runs.least_ms = std::max(runs.least_ms, ms);
        runs.buffers = std::max(runs.buffers, static_cast<float>(execution.buffers));
        // One that only waited tells nothing. Nor does one that gave its time to the rivals, so the
        // next call has all of it again.
        const auto timeout_ms = static_cast<float>(execution.timeout_ms);
        const bool was_known =
            runs.timed_out_ms >= timeout_ms && runs.timed_out_session == execution.session;
        const bool had_its_time =
            2 * ms > timeout_ms && kGrowth * kGrowth * execution.turns_ms < timeout_ms;
        if (timeout_ms > 0) {
            runs.timed_out_ms = had_its_time && !was_known ? timeout_ms : 0;
            runs.timed_out_session = execution.session;
        }
    } else {
        runs.least_ms = runs.calls == 0 ? ms : std::min(ms, runs.least_ms * kLeastRise);
        runs.buffers = static_cast<float>(execution.buffers);
        runs.timed_out_ms = 0;
        const double ratio = (execution.rows + 1) / (execution.estimated_rows + 1);
        const bool comparable = !execution.stopped_early && execution.estimated_rows > 0;
        runs.row_error = comparable ? static_cast<float>(std::max(ratio, 1 / ratio)) : 1;
    }
    runs.rescued = execution.was_rescued ? runs.rescued + 1 : 0;
    runs.last_ms = ms;
    runs.calls++;
    runs.total_ms += execution.ms;
}

const MarginRecent *find_recent(const MarginClass &class_, uint64_t variant_key) {
    return find_slot(class_.recent, [&](const auto &slot) { return slot.variant == variant_key; });
}

MarginRecent &claim_recent(MarginClass &class_, uint64_t variant_key) {
    if (auto *found =
            find_slot(class_.recent, [&](const auto &slot) { return slot.variant == variant_key; }))
        return *found;
    MarginRecent &least = *std::min_element(std::begin(class_.recent), std::end(class_.recent),
                                            [](const auto &left, const auto &right) {
                                                return left.runs.total_ms < right.runs.total_ms;
                                            });
    // Old entries fade, or the constants that were hot once would keep out those that are now.
    if (least.variant != 0)
        for (MarginRecent &slot : class_.recent)
            slot.runs.total_ms *= 0.98;
    least = {variant_key, {}};
    return least;
}

void forget_recent(MarginClass &class_, uint64_t variant_key) {
    for (MarginRecent &slot : class_.recent)
        if (slot.variant == variant_key)
            slot = {};
}

double stake_share(const MarginFinding &finding) {
    switch (finding.outcome) {
    case MARGIN_MEASURED:
        return finding.rival_ms > 0 && finding.rival_ms < finding.default_ms
                   ? 1 - finding.rival_ms / finding.default_ms
                   : 0;
    case MARGIN_UNDECIDED: // what the estimates' error could hide
        return finding.bound * (1 - finding.discount);
    case MARGIN_TIEBREAK:
        return finding.bound * (1 - finding.discount) / 4;
    default:
        return 0;
    }
}

float discount_of(const MarginRole &role) {
    const double harm =
        (role.gaps_found + kPriorHarm * kPriorBounds) / (role.bounds_raced + kPriorBounds);
    return harm >= 0 && harm < 1 ? static_cast<float>(1 - harm) : 0;
}

extern "C" void margin_role_calibrate(MarginRole *role, const MarginFinding *settled) {
    role->bounds_raced += settled->bound;
    role->gaps_found += stake_share(*settled);
}

extern "C" double margin_variant_stake_ms(const MarginVariant *variant) {
    return variant->runs.total_ms * stake_share(variant->finding) +
           std::max(0.0, variant->choice.saved_ms);
}

extern "C" double margin_variant_slowdown(const MarginVariant *variant) {
    const MarginFinding &finding = variant->finding;
    if (finding.outcome != MARGIN_MEASURED && finding.outcome != MARGIN_INDISTINGUISHABLE)
        return 0;
    return 1 / (1 - std::min(0.999999, stake_share(finding)));
}

extern "C" void margin_variant_init(MarginVariant *variant, const MarginClass *class_,
                                    uint64_t variant_key) {
    *variant = {};
    if (const MarginRecent *recent = find_recent(*class_, variant_key)) {
        variant->runs = recent->runs;
        variant->calls = recent->runs.calls;
    }
}

} // namespace margin
