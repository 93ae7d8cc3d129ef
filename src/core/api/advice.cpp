#include "border/advice.h"

#include "core/api/or_else.h"
#include "core/plan/advice.h"
#include "core/plan/index_advice.h"

#include <algorithm>

int margin_find_surprises(const MarginPlan *counted, MarginSurprise *out, int capacity) {
    return margin::or_else(-1, [&] {
        const auto found = margin::surprises(margin::Plan(*counted));
        const int count = std::min(capacity, static_cast<int>(found.size()));
        std::copy_n(found.begin(), count, out);
        return count;
    });
}

int margin_find_missing_indexes(const MarginCountedRun *runs, int run_count,
                                MarginMissingIndex *out, int capacity) {
    return margin::or_else(-1, [&] {
        const auto found = margin::missing_indexes({runs, runs + run_count});
        const int count = std::min(capacity, static_cast<int>(found.size()));
        std::copy_n(found.begin(), count, out);
        return count;
    });
}
