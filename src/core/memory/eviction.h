// Who leaves a full store.
#pragma once

#include "border/store.h"

namespace margin {

double worth(int64_t last_seen, double stake_ms, int64_t now);
size_t choose_victims(MarginTenant *tenants, size_t count);

} // namespace margin
