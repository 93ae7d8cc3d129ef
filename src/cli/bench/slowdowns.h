#pragma once

#include "cli/bench/bench_result.h"

// How much slower than stock single executions were while resolve learned. Each is compared with
// its statement's typical time on stock, the median of the passes, so that one slow or fast run of
// stock's neither hides a slowdown nor makes one.
namespace margin::cli {

struct Execution {
    std::string name;
    int line = 0;
    size_t pass = 0; // from 1
    double ms = 0;
    double typical_stock_ms = 0;

    [[nodiscard]] double over_stock() const { return ms / typical_stock_ms; }
};

// A slow execution is one over 2x + 5 ms.
struct Slowdowns {
    size_t executions = 0; // in each mode
    size_t slow = 0;
    size_t slow_on_stock = 0; // what noise alone does
    std::vector<size_t> slow_by_pass;
    std::optional<Execution> worst;

    [[nodiscard]] double share(size_t count) const;
};

Slowdowns slowdowns_of(const BenchResult &result);

} // namespace margin::cli
