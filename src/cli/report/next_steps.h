#pragma once

#include "cli/report/report.h"

namespace margin::cli {

// What to do about an assessed entry, the most useful first. Never empty.
std::vector<Step> steps_for(const Entry &entry, const Report &report);

// What to do about the server: it is switched off, out of date, or has nothing to show.
std::vector<Step> notices_for(const Report &report);

} // namespace margin::cli
