// What the default plan and the winner take for like constants, and when the winner is lent.
#pragma once

#include "border/feedback.h"

namespace margin {

const MarginBand *find_band(const MarginClass &class_, uint32_t key);
// Makes room by dropping the band with the fewest calls.
MarginBand &claim_band(MarginClass &class_, uint32_t key);

// A verdict does not carry across constants by itself. It is lent only where it has won on several,
// is clearly faster on average, and is not clearly slower than the default has lately been for any.
bool band_lends(const MarginBand &band);

void add_default_time(MarginBand &band, double ms);
void note_check(MarginBand &band, uint64_t variant_key, const MarginCheckResult &result);
// These two are for constants that have no variant.
void note_default_run(MarginBand &band, const MarginExecution &execution);
void note_loan(MarginBand &band, const MarginExecution &execution);

} // namespace margin
