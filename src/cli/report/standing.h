#pragma once

#include "cli/report/report.h"

namespace margin::cli {

// Works out which plan runs and what is still at stake, and puts the most urgent variant first.
void assess(Entry &entry, const Configuration &configuration);

// The variant's standing, or its outcome if it has no verdict. Empty if it has neither.
std::string label_of(const Variant &variant);

// Whether its verdict or pin decides its plan.
bool is_in_force(const Variant &variant);

const Control *find_control(const Entry &entry, const std::string &kind);

} // namespace margin::cli
