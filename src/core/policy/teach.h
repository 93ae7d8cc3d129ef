// Records an execution, and says what should follow from it.
#pragma once

#include "border/feedback.h"

namespace margin {

MarginLesson teach(const MarginSettings &settings, const MarginCall &call, const MarginRole &role,
                   MarginClass *class_, MarginVariant *variant, const MarginExecution &execution);

} // namespace margin
