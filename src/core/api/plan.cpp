#include "border/plan.h"

#include "core/api/or_else.h"
#include "core/plan/outline.h"
#include "core/policy/schedule.h"

uint32_t margin_plan_shape(const MarginPlan *plan) {
    return margin::or_else(0U, [&] { return margin::shape_of(*plan); });
}

MarginOutline margin_plan_outline(const MarginPlan *plan) {
    return margin::or_else(MarginOutline{},
                           [&] { return margin::outline_of(margin::Plan(*plan)); });
}

bool margin_outline_has(const MarginOutline *outline, MarginRule decision) {
    return margin::outline_has(*outline, decision);
}

bool margin_outline_knows(const MarginOutline *outline, MarginRelations own_bits) {
    return margin::outline_knows(*outline, own_bits);
}

int margin_first_stray(const MarginPlan *plan, const MarginOutline *outline) {
    return margin::or_else(0, [&] { return margin::first_stray(margin::Plan(*plan), *outline); });
}

uint32_t margin_outline_lacks(const MarginOutline *outline) {
    return margin::outline_lacks(*outline);
}

uint32_t margin_node_families(const MarginNode *node) {
    return margin::node_families(*node);
}

void margin_mark_exhausted(MarginNode *nodes, int node_count, bool finished) {
    margin::mark_exhausted(nodes, node_count, finished);
}

uint32_t margin_band_of(const MarginSettings *settings, uint64_t planner_settings, uint32_t shape,
                        double cost) {
    return margin::band_of(*settings, planner_settings, shape, cost);
}
