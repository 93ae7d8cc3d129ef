// Eviction.
#include "server.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace margin::test {
namespace {

using Tenants = std::vector<MarginTenant>;

Tenants evict(Tenants &tenants) {
    const size_t count = margin_choose_victims(tenants.data(), tenants.size());
    const auto kept = tenants.begin() + static_cast<ptrdiff_t>(count);
    Tenants victims(tenants.begin(), kept);
    tenants.erase(tenants.begin(), kept);
    return victims;
}

size_t held_by(const Tenants &tenants, uint32_t owner) {
    return std::count_if(tenants.begin(), tenants.end(),
                         [owner](const MarginTenant &tenant) { return tenant.owner == owner; });
}

TEST(Eviction, ValuesWhatIsRecentAndWhatHasTimeAtStake) {
    constexpr int64_t now = 86'400'000'000;
    EXPECT_GT(margin_worth(now, 0, now), margin_worth(0, 0, now));
    EXPECT_GT(margin_worth(0, 1000, now), margin_worth(0, 0, now));
    EXPECT_EQ(margin_worth(2 * now, 0, now), margin_worth(now, 0, now)) << "a clock set back";
}

TEST(Eviction, TakesNothingFromAnEmptyStoreAndSomethingFromAnyOther) {
    Tenants tenants;
    EXPECT_TRUE(evict(tenants).empty());
    tenants.push_back({nullptr, 1, 5, 0});
    EXPECT_EQ(evict(tenants).size(), 1U);
}

TEST(Eviction, TakesTheLeastValuableOfTheLargestOwner) {
    Random random(20);
    for (int round = 0; round < 200; round++) {
        Tenants tenants(1 + random.below(200));
        for (MarginTenant &tenant : tenants)
            tenant = {nullptr, static_cast<uint32_t>(random.below(4)), random.between(0, 1), 0};
        const Tenants before = tenants;
        const Tenants victims = evict(tenants);
        const uint32_t owner = victims.at(0).owner;
        ASSERT_EQ(held_by(victims, owner), victims.size());
        for (uint32_t other = 0; other < 4; other++)
            ASSERT_GE(held_by(before, owner), held_by(before, other)) << "round " << round;
        for (const MarginTenant &kept : tenants)
            for (const MarginTenant &victim : victims)
                ASSERT_TRUE(kept.owner != owner || kept.worth >= victim.worth) << "round " << round;
    }
}

TEST(Eviction, LetsNoOwnerFloodOutAnother) {
    Tenants tenants(30, {nullptr, 1, 0.001, 0});
    for (int i = 0; i < 5000; i++) {
        if (tenants.size() == 100)
            evict(tenants);
        tenants.push_back({nullptr, 2, 1e9, 0});
    }
    EXPECT_EQ(held_by(tenants, 1), 30U);
}

TEST(Eviction, CountsAnOwnersHeavyEntriesByTheirWeight) {
    Tenants tenants(30, {nullptr, 1, 0.001, 0});
    tenants.push_back({nullptr, 2, 1e9, 100});
    EXPECT_EQ(evict(tenants).at(0).owner, 2U);
}

} // namespace
} // namespace margin::test
