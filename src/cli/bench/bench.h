#pragma once

#include "cli/base/options.h"
#include "cli/bench/bench_result.h"

namespace margin::cli {

BenchResult run_bench(const ConnectionOptions &server, const BenchOptions &options);

} // namespace margin::cli
