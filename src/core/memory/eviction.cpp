// Who leaves a full store.
#include "border/store.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace margin {

extern "C" double margin_worth(int64_t last_seen, double stake_ms, int64_t now) {
    const double idle_seconds = static_cast<double>(std::max<int64_t>(0, now - last_seen)) / 1e6;
    return (1 + std::max(0.0, stake_ms)) / (60 + idle_seconds);
}

// Taking only from the owner who holds the most means that no role can flood out another.
extern "C" size_t margin_choose_victims(MarginTenant *tenants, size_t count) {
    constexpr size_t kHeldPerVictim = 10; // evict in batches, since each one sorts the tenants
    MarginTenant *const end = tenants + count;
    std::sort(tenants, end, [](const MarginTenant &left, const MarginTenant &right) {
        return std::tie(left.owner, left.worth) < std::tie(right.owner, right.worth);
    });
    MarginTenant *largest = tenants;
    size_t heaviest = 0;
    size_t held = 0;
    for (MarginTenant *first = tenants; first != end;) {
        MarginTenant *last = std::find_if(
            first, end, [first](const MarginTenant &next) { return next.owner != first->owner; });
        const size_t weight =
            std::accumulate(first, last, size_t{0}, [](size_t sum, const MarginTenant &next) {
                return sum + 1 + next.extra_weight;
            });
        if (weight > heaviest) {
            heaviest = weight;
            largest = first;
            held = static_cast<size_t>(last - first);
        }
        first = last;
    }
    std::rotate(tenants, largest, end);
    return (held + kHeldPerVictim - 1) / kHeldPerVictim;
}

} // namespace margin
