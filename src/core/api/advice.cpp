#include "border/advice.h"

#include "core/api/or_else.h"
#include "core/plan/advice.h"

#include <algorithm>

int margin_find_surprises(const MarginPlan *counted, MarginSurprise *out, int capacity) {
    return margin::or_else(-1, [&] {
        const auto found = margin::surprises(margin::Plan(*counted));
        const int count = std::min(capacity, static_cast<int>(found.size()));
        std::copy_n(found.begin(), count, out);
        return count;
    });
}

unsigned margin_causes(const MarginSurprise *surprise, const MarginStatisticsFacts *facts) {
    return margin::causes_of(*surprise, *facts);
}
