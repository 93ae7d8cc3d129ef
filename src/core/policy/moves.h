// The moves that a route is made of.
#pragma once

#include "border/route.h"

namespace margin {

inline MarginMove move_to(MarginMoveKind kind, const MarginRecipe *recipe = nullptr) {
    MarginMove move{};
    move.kind = kind;
    move.recipe = recipe;
    return move;
}

inline bool has_made(const MarginSituation &situation, MarginMoveKind kind) {
    return (situation.done >> kind & 1U) != 0;
}

} // namespace margin
