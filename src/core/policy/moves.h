// The moves that a route is made of.
#pragma once

#include "border/route.h"
#include "core/plan/plan.h"

namespace margin {

inline MarginMove move_to(MarginMoveKind kind) {
    MarginMove move{};
    move.kind = kind;
    return move;
}

inline MarginMove planning_of(MarginMoveKind kind, const MarginChoice &choice) {
    MarginMove move = move_to(kind);
    move.recipe = &choice.recipe;
    if (enforces_outline(choice.recipe))
        move.enforced = choice.outline;
    return move;
}

inline bool has_made(const MarginSituation &situation, MarginMoveKind kind) {
    return (situation.done >> kind & 1U) != 0;
}

} // namespace margin
