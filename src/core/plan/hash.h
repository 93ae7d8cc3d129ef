#pragma once

#include <cstdint>

namespace margin {

// Shapes are saved and exported, so this must stay as it is; std::hash promises no such thing.
constexpr uint64_t mix(uint64_t seed, uint64_t value) {
    uint64_t x = (seed ^ value) * 0x9E3779B97F4A7C15ULL + 0x632BE59BD9B4E019ULL;
    x = (x ^ (x >> 32U)) * 0xD6E8FEB86659FD93ULL;
    return x ^ (x >> 29U);
}

// 0 means "none" wherever a short hash is kept.
constexpr uint32_t shorten(uint64_t hash) {
    const auto folded = static_cast<uint32_t>(hash >> 32U);
    return folded == 0 ? 1 : folded;
}

// Two bits of a 64-bit Bloom filter.
constexpr uint64_t bloom_bits(uint64_t hash) {
    return (1ULL << (hash & 63U)) | (1ULL << ((hash >> 6U) & 63U));
}

} // namespace margin
