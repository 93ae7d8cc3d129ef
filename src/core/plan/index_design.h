// The index for one scan.
#pragma once

#include "core/plan/plan.h"

#include "border/index_advice.h"

#include <optional>

namespace margin {

// Rows read, and descents of an index to find them.
struct Effort {
    double rows = 0;
    double descents = 0;

    [[nodiscard]] double total() const;
    Effort &operator+=(const Effort &other);
};

struct Design {
    MarginIndex index{};
    int equal_keys = 0;       // the first keys, whose order among themselves is free
    bool stops_early = false; // the other keys give the order that a LIMIT, min or max wants
    bool exists = false;
    Effort effort; // what the scan would take with it
};

// What the scan took in its run.
Effort effort_of(const Plan &plan, int scan);
// None if no index can help.
std::optional<Design> design_index(const Plan &plan, const MarginDemand &demand);
bool same_index(const Design &left, const Design &right);

} // namespace margin
