// Which rivals are the likeliest to be fast. The likelier one is, the sooner it gets each turn.
#pragma once

#include "border/check.h"
#include "core/plan/likeness.h"
#include "core/race/candidate.h"

#include <map>

namespace margin {

class Ranking {
public:
    explicit Ranking(double ms_per_cost) : ms_per_cost_(ms_per_cost) {}

    // The planner's plan has been paused while it was at this table.
    void note_pause(MarginRelations hot);

    // For each of these rivals, how many times as long as the likeliest it waits for a turn.
    [[nodiscard]] std::vector<double> waits(const Candidates &candidates, const Indexes &rivals,
                                            double default_ms, bool is_rescue) const;

private:
    [[nodiscard]] const Access &access(const Candidates &candidates, size_t index) const;

    double ms_per_cost_;
    std::map<MarginRelations, int> pauses_;
    MarginRelations hottest_ = 0;          // without a pause, plans are compared whole
    mutable std::vector<Access> accesses_; // to that table, of the candidates so far
};

} // namespace margin
