#pragma once

#include "cli/report/report.h"

// What a report opens with: what was saved, and what needs attention.
namespace margin::cli {

Savings &operator+=(Savings &total, const Savings &part);
std::string savings_words(const Savings &savings);
std::string cure_words(const Cure &cure);

// From entries that are assessed and in order.
std::vector<Concern> concerns_of(const std::vector<Entry> &entries);

} // namespace margin::cli
