// Plans put into words: for people, and for pg_hint_plan.
#pragma once

#include "core/plan/plan.h"

#include <string>
#include <vector>

namespace margin {

using Aliases = std::vector<std::string>;

// Such as "index orders_pkey instead of orders_customer_idx". is_custom: it is made for the
// parameters' values, in place of a generic plan.
std::string difference(const Plan &rival, const Plan &planners, const Aliases &aliases,
                       bool is_custom = false);

// Such as "the scan of orders" or "the join of orders, customers".
std::string place(const Node &node, const Aliases &aliases);

std::string hint(const Plan &plan, const Aliases &aliases, bool is_custom = false);
bool same_hint(const std::string &one, const std::string &other);

} // namespace margin
