// A plan's runs, for a variant or for the recent constants that have none, and their time at stake.
#pragma once

#include "border/feedback.h"
#include "core/race/times.h"

namespace margin {

void add_run(MarginRuns &runs, const MarginExecution &execution);

const MarginRecent *find_recent(const MarginClass &class_, uint64_t variant_key);
// Makes room by dropping the constants that have taken the least time.
MarginRecent &claim_recent(MarginClass &class_, uint64_t variant_key);
void forget_recent(MarginClass &class_, uint64_t variant_key);

// The share of the default plan's time that a better choice might save.
double stake_share(const MarginFinding &finding);

// The part of a tie's bound that a role's races have shown to be no real gain.
float discount_of(const MarginRole &role);

} // namespace margin
