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

MarginHabit margin_habit_of(const MarginSettings *settings, const MarginPlan *counted, int node) {
    return margin::habit_of(*settings, *counted, node);
}

double margin_work_mem_needed(const MarginSettings *settings, const MarginNode *node) {
    return margin::work_mem_needed(*settings, *node);
}

unsigned margin_causes(const MarginSurprise *surprise, const MarginStatisticsFacts *facts) {
    return margin::causes_of(*surprise, *facts);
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

unsigned margin_index_forms(const MarginMissingIndex *missing, bool has_other_cure) {
    return margin::index_forms(*missing, has_other_cure);
}
