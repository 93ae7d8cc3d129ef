// What the background worker takes first, what it costs callers, and when it gives way to them.
#pragma once

#include "border/worker.h"

namespace margin {

double promise_of(const MarginClass &class_);
double contention(const MarginLoad &load);
bool cpus_are_busy(MarginLoad load, double balance_ms, bool is_resting);
bool cpus_are_full(const MarginLoad &load);
bool job_gives_way(MarginAllowance &share, const MarginLoad &load, double ms, int64_t now);
double rest_ms(const MarginAllowance &share, const MarginLoad &load);

} // namespace margin
