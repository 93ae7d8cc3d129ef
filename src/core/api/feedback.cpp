#include "border/feedback.h"

#include "core/policy/quiet.h"
#include "core/policy/teach.h"

bool margin_is_routine(const MarginSettings *settings, const MarginExecution *execution) {
    return margin::is_routine(*settings, *execution);
}

MarginLesson margin_teach(const MarginSettings *settings, const MarginCall *call,
                          const MarginRole *role, MarginClass *class_, MarginVariant *variant,
                          const MarginExecution *execution) {
    return margin::teach(*settings, *call, *role, class_, variant, *execution);
}
