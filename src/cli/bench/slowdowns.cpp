#include "cli/bench/slowdowns.h"

#include "cli/base/statistics.h"

namespace margin::cli {
namespace {

constexpr double slow_ratio = 2;
constexpr double slow_extra_ms = 5;

bool is_slow(double ms, double stock_ms) {
    return ms > slow_ratio * stock_ms + slow_extra_ms;
}

double typical_stock_ms(const BenchedStatement &statement) {
    std::vector<double> times;
    times.reserve(statement.passes.size());
    for (const PassTimes &pass : statement.passes)
        times.push_back(pass.stock_ms);
    return percentile(times, 0.5).value_or(0);
}

} // namespace

double Slowdowns::share(size_t count) const {
    return executions == 0 ? 0 : static_cast<double>(count) / static_cast<double>(executions);
}

Slowdowns slowdowns_of(const BenchResult &result) {
    Slowdowns found;
    found.slow_by_pass.resize(result.passes.size());
    for (const BenchedStatement &statement : result.statements) {
        const double stock_ms = typical_stock_ms(statement);
        for (size_t pass = 0; pass < result.passes.size(); ++pass) {
            const PassTimes &times = statement.passes[pass];
            ++found.executions;
            found.slow_on_stock += is_slow(times.stock_ms, stock_ms) ? 1 : 0;
            if (is_slow(times.resolve_ms, stock_ms)) {
                ++found.slow;
                ++found.slow_by_pass[pass];
            }
            if (stock_ms > 0 &&
                (!found.worst || times.resolve_ms / stock_ms > found.worst->over_stock()))
                found.worst = Execution{statement.query.name, statement.query.line, pass + 1,
                                        times.resolve_ms, stock_ms};
        }
    }
    return found;
}

} // namespace margin::cli
