#include "cli/report/gate.h"

#include "cli/base/text.h"

#include <algorithm>
#include <fmt/core.h>

namespace margin::cli {
namespace {

bool is_raced(const Variant &variant) {
    return variant.outcome == "measured" || variant.outcome == "indistinguishable";
}

// A tie of which no trial has been run for any constants.
const Variant *untried_tie(const Entry &entry) {
    const std::vector<Variant> &variants = entry.variants;
    const auto tie = std::find_if(variants.begin(), variants.end(),
                                  [](const Variant &v) { return v.outcome == "undecided"; });
    return tie == variants.end() || std::any_of(variants.begin(), variants.end(), is_raced)
               ? nullptr
               : &*tie;
}

} // namespace

Gate gate_of(const Report &report, double most_ms) {
    size_t raced = 0;
    size_t untried = 0;
    size_t above = 0;
    std::string reason;
    const Entry *worst = nullptr;
    for (const Entry &entry : report.entries) {
        if (entry.subject.dbid != report.dbid) // builds may share a server
            continue;
        raced += std::any_of(entry.variants.begin(), entry.variants.end(), is_raced) ? 1 : 0;
        if (const Variant *tie = untried_tie(entry); tie != nullptr && untried++ == 0)
            reason = tie->reason;
        above += entry.still_at_stake_ms > most_ms ? 1 : 0;
        if (worst == nullptr || entry.still_at_stake_ms > worst->still_at_stake_ms)
            worst = &entry;
    }
    const std::string needs = "Run the statements in pg_margin.mode = advise, on rows that are "
                              "committed and as many as in production.";
    if (report.worker_is_stuck)
        return {Gate::nothing_measured, "the worker's queue does not get shorter",
                "It needs a free slot of max_worker_processes, and CPUs that are not all busy."};
    if (!report.database_has_checks)
        return {Gate::nothing_measured, "nothing could be measured: no statement was checked",
                needs};
    if (raced == 0 && untried > 0)
        return {Gate::nothing_measured, "nothing could be measured: " + reason, needs};
    if (above > 0)
        return {Gate::too_much_at_stake,
                fmt::format("{} more than {} at stake",
                            count_text(above, "statement has", "statements have"),
                            duration_text(most_ms)),
                fmt::format("The most is {}{}.", duration_text(worst->still_at_stake_ms),
                            worst->subject.queryid.empty()
                                ? ""
                                : ", in queryid " + worst->subject.queryid)};
    if (untried > 0)
        return {
            Gate::passed,
            fmt::format("{} could not be measured: {}", count_text(untried, "statement"), reason),
            {}};
    return {};
}

} // namespace margin::cli
