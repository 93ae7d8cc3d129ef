#pragma once

#include "border/safety.h"

namespace margin {

// Nothing has shown that a lent plan suits these constants, so the call must be able to leave it.
MarginSafeguard safeguard_for_loan(uint32_t risks, bool can_be_paused);

// An operator has accepted the order of its effects, and a read still returns stock's rows.
MarginSafeguard safeguard_for_pinned(uint32_t risks);

} // namespace margin
