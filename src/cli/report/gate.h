#pragma once

#include "cli/report/report.h"

// What --fail-above makes of a report.
namespace margin::cli {

struct Gate {
    enum Status { passed = 0, too_much_at_stake = 3, nothing_measured = 4 };

    Status status = passed;
    std::string message; // may be a note on one that has passed
    std::string hint;
};

// Before entries are selected, so that --limit and --changed hide none from it.
Gate gate_of(const Report &report, double most_ms);

} // namespace margin::cli
