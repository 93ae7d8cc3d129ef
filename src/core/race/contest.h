// Which trial to run next, and what the trials so far show. In a race the time to beat is the best
// that any plan has shown. In a rescue it is that of a plan which is still running.
#pragma once

#include "core/race/candidate.h"
#include "core/race/ranking.h"

#include "border/check.h"

#include <optional>

namespace margin {

// Much of its time went on reading pages, which its next run finds in the cache.
bool was_cold(const MarginTrial &trial);

struct Heat {
    size_t candidate;
    double allowance_ms;
    double least_ms;     // a shorter run would show nothing new
    bool confirms;       // it may turn a leading rival into the winner
    bool proves = false; // it is run for its answer
    double turn = 0;     // the lowest goes first
};

class Contest {
public:
    // real_ms: what the default plan took when it really ran, or 0.
    Contest(Candidates &candidates, double real_ms, double ms_per_cost)
        : candidates_(candidates), real_ms_(real_ms), ranking_(ms_per_cost) {}

    // Makes it a rescue. If a loop is to blame, a plan without one may begin with this allowance.
    void pause(const MarginRunning &running, double head_start_ms);

    // The trials that the default plan and these rivals could run next, most urgent first.
    [[nodiscard]] std::vector<Heat> heats(const Indexes &rivals) const;
    void record(const Heat &heat, const MarginTrial &trial);

    // In a rescue, the candidate that has finished first, which may be the default plan.
    [[nodiscard]] std::optional<size_t> finisher() const { return finisher_; }
    // That one if it is a rival, or the rival that has twice been clearly faster than a warm
    // default plan.
    [[nodiscard]] std::optional<size_t> winner() const;
    [[nodiscard]] bool lost_to_default(size_t rival) const;
    // Nothing more is to be learned about it against the default plan.
    [[nodiscard]] bool is_settled(size_t rival) const;
    // The time to beat: the best seen in a trial or for real. 0 if there is none yet.
    [[nodiscard]] double pace_ms() const;
    // The default plan's time, or a lower bound on it.
    [[nodiscard]] double default_ms() const;
    [[nodiscard]] bool has_far_lead() const;

private:
    [[nodiscard]] const MarginEvidence &evidence(size_t index) const {
        return candidates_[index].evidence;
    }
    [[nodiscard]] std::optional<size_t> fastest_rival(unsigned finishes) const;
    [[nodiscard]] bool default_is_slower_than(double ms) const;
    [[nodiscard]] std::optional<Heat> confirmation() const;
    [[nodiscard]] double target_ms(size_t index) const;
    [[nodiscard]] bool avoids_blamed(size_t index) const;
    [[nodiscard]] std::optional<Heat> next_heat(size_t index, double wait) const;

    Candidates &candidates_;
    double real_ms_;
    Ranking ranking_;
    std::optional<MarginRunning> paused_;
    double head_start_ms_ = 0;
    std::optional<size_t> finisher_;
};

} // namespace margin
