#pragma once

#include <chrono>
#include <cstdint>

namespace margin {

using namespace std::chrono_literals;

// PostgreSQL's timestamps count microseconds.
constexpr int64_t us(std::chrono::microseconds span) {
    return span.count();
}

} // namespace margin
