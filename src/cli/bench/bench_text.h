#pragma once

#include "cli/bench/bench_result.h"

namespace margin::cli {

std::string bench_text(const BenchResult &result);

} // namespace margin::cli
