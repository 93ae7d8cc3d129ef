#pragma once

#include "cli/report/report.h"

namespace margin::cli {

// Takes a report with an entry for every class. Gives each its events, controls, standing and next
// steps, drops those with nothing to tell, and ranks and totals the rest.
void complete_entries(Report &report, const std::vector<Control> &controls);

// The totals stay those of all entries.
void select_entries(Report &report, bool only_changed, std::optional<int> limit);

} // namespace margin::cli
