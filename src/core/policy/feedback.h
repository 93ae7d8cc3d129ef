// What an execution teaches its class, its band and its variant.
#pragma once

#include "border/feedback.h"

namespace margin {

// variant is NULL when these constants have none.
MarginLesson record_execution(const MarginSettings &settings, const MarginRole &role,
                              MarginClass &class_, MarginVariant *variant,
                              const MarginExecution &execution);

double work_ms(double elapsed_ms, double cpu_ms, int workers, double reads, double io_ms,
               double read_ms);

void record_refused_call(MarginClass &class_, MarginVariant *variant, int64_t now);
bool take_log_turn(MarginClass &class_, double interval_ms, int64_t now);

} // namespace margin
