#include "core/plan/safety.h"

bool margin_keeps_order(const MarginOrder *planners, const MarginOrder *rival) {
    return margin::keeps_order(*planners, *rival);
}

bool margin_has_steady_ties(const MarginOrder *order) {
    return margin::has_steady_ties(*order);
}

MarginSafeguard margin_safeguard(uint32_t risks) {
    return margin::safeguard_for(risks);
}
