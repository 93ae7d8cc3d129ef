// What the background worker takes first, what it costs callers, and when it gives way to them.
#include "border/worker.h"

#include "core/policy/account.h"

#include "border/records.h"

#include <algorithm>

namespace margin {
namespace {

// Long enough to pay for the search that a job begins with.
constexpr double kBusyJobMs = 250;
// What a core's second thread adds to its work.
constexpr double kSecondThread = 1.0 / 3;
// What a caller loses to a process on another core, through the caches that they share.
constexpr double kSharedCaches = 0.05;

// Of each of so many processes, where one by itself has 1.
double speed(const MarginLoad &load, int processes) {
    const int cores = load.are_threads ? (load.cpus + 1) / 2 : load.cpus;
    const int first_threads = std::min(processes, cores);
    const int second_threads = std::min(processes, load.cpus) - first_threads;
    return (first_threads + kSecondThread * second_threads) / processes;
}

// Half of the back-off's share of the machine. The other half is for what callers spend.
double share_of_busy_cpus(const MarginLoad &load) {
    return load.cpus / (2 * kRunsPerSpend);
}

} // namespace

// A race takes longer for a longer statement, and finds less the longer it has gone on.
extern "C" double margin_promise_of(const MarginClass *class_) {
    // The further a plan is from its estimate, the likelier it is the wrong one.
    const double gap = expected_gap(*class_) * std::clamp<double>(class_->error, 1, 2);
    return class_->total_ms * gap /
           (kFullShareMs + kCreditRuns * class_->usual_ms + kGrowth * class_->worker_ms);
}

// Half of the CPUs are left to other programs.
extern "C" double margin_contention(const MarginLoad *load) {
    const int theirs = load->callers + load->helpers;
    if (theirs == 0 || load->ours == 0 || 2 * (theirs + load->ours) <= load->cpus)
        return 0;
    const double slowed = 1 - speed(*load, theirs + load->ours) / speed(*load, theirs);
    return std::max(kSharedCaches, std::max(1, load->callers) * slowed);
}

extern "C" bool margin_cpus_are_busy(const MarginLoad *now, double balance_ms, bool is_resting) {
    MarginLoad load = *now;
    load.ours = std::max(1, load.ours);
    return 2 * load.callers > load.cpus ||
           (margin_contention(&load) > 0 && balance_ms <= (is_resting ? kFullShareMs : 0));
}

extern "C" bool margin_cpus_are_full(const MarginLoad *load) {
    return load->callers + load->helpers >= load->cpus;
}

extern "C" bool margin_job_gives_way(MarginAllowance *share, const MarginLoad *load, double ms,
                                     int64_t now) {
    // It takes nothing while it waits for a CPU, or the fuller they were the less it could mend.
    const double running = std::min(1.0, static_cast<double>(load->cpus) /
                                             (load->callers + load->helpers + load->ours));
    margin_allowance_spend(share, share_of_busy_cpus(*load), ms * load->ours * running, now);
    return share->owed_ms >= kBusyJobMs;
}

extern "C" double margin_rest_ms(const MarginAllowance *share, const MarginLoad *load) {
    return share->owed_ms / share_of_busy_cpus(*load);
}

} // namespace margin
