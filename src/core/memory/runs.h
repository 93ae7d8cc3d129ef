// What a class keeps about the constants that have no variant: its recent ones and its bands.
#pragma once

#include "border/feedback.h"
#include "core/race/times.h"

namespace margin {

// On different constants, before a band lends the winner to others.
constexpr uint32_t kWinsToLend = 2;

void add_run(MarginRuns &runs, const MarginExecution &execution);

const MarginRecent *find_recent(const MarginClass &class_, uint64_t variant_key);
// Makes room by dropping the constants that have taken the least time.
MarginRecent &claim_recent(MarginClass &class_, uint64_t variant_key);
void forget_recent(MarginClass &class_, uint64_t variant_key);

const MarginBand *find_band(const MarginClass &class_, uint32_t key);
// Makes room by dropping the band with the fewest calls.
MarginBand &claim_band(MarginClass &class_, uint32_t key);
void add_default_time(MarginBand &band, double ms);
void add_winners_time(MarginBand &band, double ms);

// A verdict does not carry across constants by itself. It is lent only where it won on several,
// is clearly faster on average, and is not clearly slower than the default plan has lately been for
// any.
bool band_lends(const MarginBand &band);

// The share of the default plan's time that a better choice might save.
double stake_share(const MarginFinding &finding);

// The part of a tie's bound that a role's races have shown to be no real gain.
float discount_of(const MarginRole &role);

} // namespace margin
