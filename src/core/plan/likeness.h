// What a plan does with one table, for telling which plans would do the same work there.
#pragma once

#include "core/plan/plan.h"

namespace margin {

// Hashes, in which parallel workers make no difference and like partitions count once.
struct Access {
    uint64_t scan = 0;  // what it reads, and for which rows; 0 if it does not read the table
    uint64_t joins = 0; // that those rows flow through
};

// With no relation, to all of its tables.
Access access_to(const Plan &plan, MarginRelations relation);

// 0: they read the table in different ways. 1: the same scan feeds other joins. 2: the same ones.
int likeness(const Access &one, const Access &other);

} // namespace margin
