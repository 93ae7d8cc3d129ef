// What an execution teaches its class, its band and its variant.
#pragma once

#include "border/feedback.h"

namespace margin {

// variant is NULL when these constants have none.
MarginLesson record_execution(const MarginSettings &settings, const MarginRole &role,
                              MarginClass &class_, MarginVariant *variant,
                              const MarginExecution &execution);

} // namespace margin
