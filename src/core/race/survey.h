// Runs every candidate within one budget, for EXPLAIN and the audit. It picks no winner.
#pragma once

#include "core/race/candidate.h"

#include "border/check.h"

#include <optional>

namespace margin {

// cutoff: a multiple of the default plan's time, or 0 for none.
std::optional<MarginStep> next_survey_trial(const Candidates &candidates, double left_ms,
                                            double cutoff);

void record_survey_trial(Candidate &candidate, const MarginTrial &trial);

} // namespace margin
