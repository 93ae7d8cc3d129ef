// How well the cost model ranked a statement's plans.
#pragma once

#include "core/race/candidate.h"

#include "border/check.h"

#include <vector>

namespace margin {

struct Work {
    double cost;
    double amount;
    bool lower_bound; // the run was cut off
};

// Spearman's correlation of cost with work. NaN with under three plans, or if either is constant.
double spearman(const std::vector<Work> &plans);

MarginAudit audit(const Candidates &candidates, size_t chosen);

} // namespace margin
