// Eviction, and the saved store.
#include "server.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace margin::test {
namespace {

// ---- Eviction ----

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

// ---- The saved store ----

constexpr uint32_t kMajor = 15;

template <typename Plain> std::string bytes_of(const Plain &value) {
    return {reinterpret_cast<const char *>(&value), sizeof value};
}

std::string header() {
    return bytes_of(margin_file_header(kMajor));
}

std::string saved(MarginRecord record, std::string texts = "") {
    record.text_bytes = static_cast<uint32_t>(texts.size());
    texts.resize((texts.size() + 7) / 8 * 8);
    return bytes_of(record).substr(0, MARGIN_RECORD_BYTES) + texts;
}

MarginRecord record_of(MarginRecordKind kind) {
    MarginRecord record;
    std::memset(&record, 0, sizeof record);
    record.kind = kind;
    if (kind == MARGIN_CONTROL_RECORD)
        record.as.control.kind = MARGIN_CONTROL_EXCLUDE;
    return record;
}

std::string texts_with_query(const std::string &query) {
    return query + std::string(MARGIN_TEXTS, '\0');
}

std::string fault(const std::string &file, uint32_t major = kMajor) {
    const std::vector<char> exact(file.begin(), file.end()); // so that ASan sees any overrun
    const char *text = margin_file_fault(exact.data(), exact.size(), major);
    return text != nullptr ? text : "";
}

bool accepts_variant(void (*change)(MarginVariant &)) {
    MarginRecord record = record_of(MARGIN_VARIANT_RECORD);
    change(record.as.variant);
    return fault(header() + saved(record)).empty();
}

TEST(SavedStore, GivesBackEachKindOfRecordWithItsTexts) {
    const std::string texts = texts_with_query("SELECT 1;");
    const std::string file =
        header() + saved(record_of(MARGIN_ROLE_RECORD)) + saved(record_of(MARGIN_CLASS_RECORD)) +
        saved(record_of(MARGIN_VARIANT_RECORD), texts) + saved(record_of(MARGIN_CONTROL_RECORD));
    ASSERT_EQ(fault(file), "");

    size_t offset = header().size();
    for (uint32_t kind = MARGIN_ROLE_RECORD; kind <= MARGIN_CONTROL_RECORD; kind++) {
        MarginRecord record{};
        const char *read = nullptr;
        offset = margin_file_record(file.data(), offset, &record, &read);
        EXPECT_EQ(record.kind, kind);
        EXPECT_EQ(std::string(read, record.text_bytes), kind == MARGIN_VARIANT_RECORD ? texts : "");
    }
    EXPECT_EQ(offset, file.size());
}

TEST(SavedStore, AcceptsWhateverTheCoreItselfRemembers) {
    Random random(21);
    for (unsigned round = 0; round < 20; round++) {
        Server server({{100, 50}, {102, 5}, {900, 1}}, round);
        server.settings.learn_bound = true;
        for (int call = 0; call < 100; call++) {
            server.constants = 1 + random.below(3);
            server.plans[random.below(3)].ms = random.magnitude(0.01, 1000);
            server.plans[random.below(3)].cost = random.magnitude(0.01, 1e6);
            server.ending = static_cast<MarginEnding>(random.below(5) == 0 ? random.below(3) : 0);
            server.call();
            MarginRecord role = record_of(MARGIN_ROLE_RECORD);
            MarginRecord class_ = record_of(MARGIN_CLASS_RECORD);
            MarginRecord variant = record_of(MARGIN_VARIANT_RECORD);
            role.as.role = server.role;
            class_.as.class_ = server.class_;
            variant.as.variant = server.memory().variant;
            ASSERT_EQ(fault(header() + saved(role) + saved(class_) + saved(variant)), "")
                << "round " << round << ", call " << call;
        }
    }
}

TEST(SavedStore, SaysWhyAFileIsNotForIt) {
    MarginFileHeader newer = margin_file_header(kMajor);
    newer.format++;
    EXPECT_EQ(fault(header()), "");
    EXPECT_EQ(fault(std::string(4096, 'x')), "It is not a pg_margin file.");
    EXPECT_EQ(fault(bytes_of(newer)), "Its format is unknown to this release.");
    EXPECT_EQ(fault(header(), kMajor + 1),
              "It was written by another major version of PostgreSQL.");
}

TEST(SavedStore, RefusesAFileCutAnywhereButBetweenRecords) {
    const std::string file =
        header() + saved(record_of(MARGIN_VARIANT_RECORD), texts_with_query("SELECT 1;"));
    for (size_t size = 0; size < file.size(); size++)
        ASSERT_EQ(fault(file.substr(0, size)).empty(), size == header().size()) << size << " bytes";
}

TEST(SavedStore, RefusesTextsThatAreMisplacedMiscountedOrEndless) {
    MarginRecord variant = record_of(MARGIN_VARIANT_RECORD);
    const std::string texts = texts_with_query("SELECT 1;");
    EXPECT_NE(fault(header() + saved(record_of(MARGIN_CLASS_RECORD), texts)), "");
    EXPECT_NE(fault(header() + saved(variant, texts + '\0')), "");
    EXPECT_NE(fault(header() + saved(variant, texts + 'x')), "");
    EXPECT_NE(fault(header() + saved(variant, texts.substr(0, texts.size() - 1))), "");

    variant.text_bytes = UINT32_MAX;
    EXPECT_EQ(fault(header() + bytes_of(variant)), "It is cut short.");
}

TEST(SavedStore, RefusesUnknownKinds) {
    MarginRecord record = record_of(MARGIN_CONTROL_RECORD);
    record.as.control.kind = 0;
    for (const uint32_t kind : {0U, uint32_t{MARGIN_CONTROL_RECORD}, 1000U}) {
        record.kind = kind;
        EXPECT_NE(fault(header() + saved(record)), "") << "kind " << kind;
    }
}

TEST(SavedStore, RefusesNumbersThatWouldIndexPastATable) {
    EXPECT_TRUE(accepts_variant([](auto &own) { own.finding.outcome = MARGIN_OUTCOMES - 1; }));
    EXPECT_FALSE(accepts_variant([](auto &own) { own.finding.outcome = MARGIN_OUTCOMES; }));
    EXPECT_FALSE(accepts_variant([](auto &own) { own.alarm.obstacle = MARGIN_OBSTACLES; }));
    EXPECT_FALSE(accepts_variant([](auto &own) { own.offline_obstacle = MARGIN_OBSTACLES; }));
    EXPECT_FALSE(accepts_variant([](auto &own) { own.choice.state = MARGIN_STATES; }));
    EXPECT_FALSE(accepts_variant([](auto &own) { own.choice.grounds = MARGIN_GROUNDS; }));
    EXPECT_FALSE(
        accepts_variant([](auto &own) { own.choice.recipe.rule_count = MARGIN_MAX_RULES + 1; }));
    EXPECT_FALSE(
        accepts_variant([](auto &own) { own.choice.recipe.families = 1U << MARGIN_FAMILIES; }));
    EXPECT_FALSE(accepts_variant([](auto &own) {
        own.choice.recipe = {0, 1, {{1, 0, MARGIN_RULE_KINDS}}};
    }));
}

TEST(SavedStore, RefusesCountsAndTimesThatCannotBeComputedWith) {
    EXPECT_FALSE(accepts_variant([](auto &own) { own.evidence[0].ms = NAN; }));
    EXPECT_FALSE(accepts_variant([](auto &own) { own.calls = INT64_MAX; }));
    EXPECT_FALSE(accepts_variant([](auto &own) { own.checked_at_call = INT64_MIN; }));
    EXPECT_FALSE(accepts_variant([](auto &own) { own.last_seen = INT64_MIN; }));
}

} // namespace
} // namespace margin::test
