// The saved store and the pin file, in each format.
#include "core/memory/saved_fields.h"
#include "saved_files.h"
#include "server.h"

#include <gtest/gtest.h>

#include <cmath>

namespace margin::test::saved {
namespace {

using namespace std::string_literals;

constexpr const char *kCutShort = "It is cut short.";
constexpr const char *kInvalid = "It has an invalid record.";

MarginRecord variant_with_query(const char *query) {
    MarginRecord record = record_of(MARGIN_VARIANT_RECORD);
    record.texts[MARGIN_TEXT_QUERY] = query;
    return record;
}

// ---- What holds for both formats ----

class SavedStore : public testing::TestWithParam<Format> {
protected:
    static std::string file_of(std::initializer_list<MarginRecord> records) {
        std::string file = header(GetParam());
        for (const MarginRecord &record : records)
            file += encoded(record, GetParam());
        return file;
    }
    static std::string fault_of(std::initializer_list<MarginRecord> records) {
        return Opened(file_of(records)).fault;
    }
    static bool accepts_variant(void (*change)(MarginVariant &)) {
        MarginRecord record = record_of(MARGIN_VARIANT_RECORD);
        change(record.as.variant);
        return fault_of({record}).empty();
    }
    static bool accepts_class(void (*change)(MarginClass &)) {
        MarginRecord record = record_of(MARGIN_CLASS_RECORD);
        change(record.as.class_);
        return fault_of({record}).empty();
    }
};

INSTANTIATE_TEST_SUITE_P(Formats, SavedStore, testing::Values(kFormat1, kFormat2));

TEST_P(SavedStore, GivesBackEachKindOfRecordWithItsTexts) {
    MarginRecord variant = variant_with_query("SELECT 1;");
    variant.texts[MARGIN_TEXT_CURE] = "ANALYZE";
    const Opened file(file_of({record_of(MARGIN_ROLE_RECORD), record_of(MARGIN_CLASS_RECORD),
                               variant, record_of(MARGIN_CONTROL_RECORD)}));
    ASSERT_EQ(file.records.size(), 4U) << file.fault;
    for (uint32_t kind = MARGIN_ROLE_RECORD; kind <= MARGIN_CONTROL_RECORD; kind++)
        EXPECT_EQ(file.records[kind - 1].kind, kind);
    for (int i = 0; i < MARGIN_TEXTS; i++)
        EXPECT_STREQ(file.records[2].texts[i], variant.texts[i] != nullptr ? variant.texts[i] : "");
}

TEST_P(SavedStore, AcceptsWhateverTheCoreItselfRemembers) {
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
            ASSERT_EQ(fault_of({role, class_, variant}), "")
                << "round " << round << ", call " << call;
        }
    }
}

TEST_P(SavedStore, SaysWhyAFileIsNotForIt) {
    std::string newer = file_of({});
    newer[8] = 3;
    EXPECT_EQ(fault_of({}), "");
    EXPECT_EQ(Opened(std::string(4096, 'x')).fault, "It is not a pg_margin file.");
    EXPECT_EQ(Opened(newer).fault, "Its format is unknown to this release.");
    EXPECT_EQ(Opened(file_of({}), kMajor + 1).fault,
              "It was written by another major version of PostgreSQL.");
}

TEST_P(SavedStore, RefusesAFileCutAnywhereButBetweenRecords) {
    const std::string file = file_of({variant_with_query("SELECT 1;")});
    for (size_t size = 0; size < file.size(); size++)
        ASSERT_EQ(Opened(file.substr(0, size)).fault.empty(), size == file_of({}).size()) << size;
}

TEST_P(SavedStore, RefusesUnknownKinds) {
    MarginRecord record = record_of(MARGIN_CONTROL_RECORD);
    record.key.variant = 1;
    record.as.control.kind = 0;
    for (const uint32_t kind : {0U, uint32_t{MARGIN_CONTROL_RECORD}, 1000U}) {
        record.kind = kind;
        EXPECT_EQ(fault_of({record}), kInvalid) << "kind " << kind;
    }
}

TEST_P(SavedStore, RefusesNumbersThatWouldIndexPastATable) {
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

TEST_P(SavedStore, RefusesCountsAndTimesThatCannotBeComputedWith) {
    EXPECT_FALSE(accepts_variant([](auto &own) { own.evidence[0].ms = NAN; }));
    EXPECT_FALSE(accepts_variant([](auto &own) { own.choice.runs.least_ms = INFINITY; }));
    EXPECT_FALSE(accepts_variant([](auto &own) { own.calls = INT64_MAX; }));
    EXPECT_FALSE(accepts_variant([](auto &own) { own.checked_at_call = INT64_MIN; }));
    EXPECT_FALSE(accepts_variant([](auto &own) { own.last_seen = INT64_MIN; }));
    EXPECT_FALSE(accepts_class([](auto &own) { own.last_logged = -1; }));
    EXPECT_FALSE(accepts_class([](auto &own) { own.recent[23].runs.least_ms = -1; }));
    EXPECT_FALSE(accepts_class([](auto &own) { own.bands[5].calls = INT64_MAX; }));
}

TEST_P(SavedStore, KeepsTheOldKeysOnlyOfAClassThatRelease1Pinned) {
    MarginRecord pinned = record_of(MARGIN_CLASS_RECORD);
    MarginRecord other = pinned;
    MarginRecord pin = record_of(MARGIN_VARIANT_RECORD);
    MarginRecord verdict = pin;
    other.key.class_.caller = verdict.key.class_.caller = 10;
    pin.as.variant.choice.state = MARGIN_PINNED;
    verdict.as.variant.choice.state = MARGIN_PROBATION;
    const Opened file(file_of({pinned, other, verdict, pin}));
    EXPECT_EQ(file.records.at(0).as.class_.keyed_by_whole_values, GetParam() == kFormat1 ? 1 : 0);
    EXPECT_EQ(file.records.at(1).as.class_.keyed_by_whole_values, 0);
}

// ---- Format 1 ----

TEST(SavedFormat1, HasTheSizesThatRelease1Had) {
    const auto size_of = [](uint32_t kind) {
        MarginRecord record = record_of(kind);
        NativeWriter writer;
        uint32_t text_bytes = 0;
        format_1::walk(writer, record, text_bytes);
        return writer.bytes.size();
    };
    EXPECT_EQ(size_of(MARGIN_ROLE_RECORD), 40U + 24);
    EXPECT_EQ(size_of(MARGIN_CONTROL_RECORD), 40U + 24);
    EXPECT_EQ(size_of(MARGIN_CLASS_RECORD), 40U + 1448);
    EXPECT_EQ(size_of(MARGIN_VARIANT_RECORD), 40U + 1272 - 3) << "less its unused bytes";
}

TEST(SavedFormat1, RefusesTextsThatAreMisplacedMiscountedOrEndless) {
    const auto fault = [](uint32_t kind, const std::string &texts) {
        return Opened(header(kFormat1) + in_format_1(record_of(kind), texts)).fault;
    };
    const std::string texts = "SELECT 1;" + std::string(format_1::kTexts, '\0');
    EXPECT_EQ(fault(MARGIN_VARIANT_RECORD, texts), "");
    EXPECT_EQ(fault(MARGIN_CLASS_RECORD, texts), kInvalid);
    EXPECT_EQ(fault(MARGIN_VARIANT_RECORD, texts + '\0'), kInvalid);
    EXPECT_EQ(fault(MARGIN_VARIANT_RECORD, texts + 'x'), kInvalid);
    EXPECT_EQ(fault(MARGIN_VARIANT_RECORD, texts.substr(0, texts.size() - 1)), kInvalid);

    std::string endless = in_format_1(record_of(MARGIN_VARIANT_RECORD), texts);
    endless.replace(4, 4, "\xff\xff\xff\xff");
    EXPECT_EQ(Opened(header(kFormat1) + endless).fault, kCutShort);
}

// ---- Format 2 ----

std::string sized(char tag, char type, const std::string &value) {
    return std::string{tag, 0, type, static_cast<char>(value.size()), 0, 0, 0} + value;
}

std::string group(char tag, const std::string &fields) {
    return sized(tag, 0x40, fields);
}

std::string variant_file(const std::string &fields) {
    return header(kFormat2) + group(1, "\1\0\x14\3\0\0\0"s + fields);
}

TEST(SavedFormat2, IsTheseBytesOnAnyMachine) {
    MarginRecord record = variant_with_query("q");
    record.key.variant = 0x0807060504030201;
    record.as.variant.evidence[2].ms = 1;
    record.as.variant.calls = 5;
    EXPECT_EQ(header(kFormat2), "PGMARGIN\2\0\0\0\x0f\0\0\0"s);
    EXPECT_EQ(header(kFormat2) + encoded(record, kFormat2),
              variant_file(group(2, "\6\0\x18\1\2\3\4\5\6\7\x08"s) +
                           group(5, group(7, group(3, "\2\0\x34\0\0\x80\x3f"s)) +
                                        "\x09\0\x28\5\0\0\0\0\0\0\0"s) +
                           group(6, sized(1, 0x50, "q\0"s))));
}

TEST(SavedFormat2, SkipsUnknownFieldsAndReadsMissingOnesAsZero) {
    const std::string unknown = "\x63\0\x72xy"s + sized(100, 0x70, "anything");
    const Opened file(variant_file(unknown + group(5, unknown + "\x1c\0\x11\1"s)));
    MarginRecord raced = record_of(MARGIN_VARIANT_RECORD);
    raced.as.variant.raced = 1;
    ASSERT_EQ(file.fault, "");
    EXPECT_EQ(encoded(file.records.at(0), kFormat2), encoded(raced, kFormat2));
    EXPECT_STREQ(file.records.at(0).texts[MARGIN_TEXT_QUERY], "");
}

TEST(SavedFormat2, AloneHoldsEventsOfTheKnownKinds) {
    MarginRecord record = record_of(MARGIN_EVENT_RECORD);
    const auto saved = [&](Format format) { return header(format) + encoded(record, format); };
    EXPECT_EQ(Opened(saved(kFormat1)).fault, kInvalid);

    record.as.event.kind = MARGIN_EVENT_ENABLED;
    record.texts[0] = "it was turned on";
    const Opened file(saved(kFormat2));
    ASSERT_EQ(file.records.size(), 1U) << file.fault;
    EXPECT_EQ(file.records[0].as.event.kind, 16U);
    EXPECT_STREQ(file.records[0].texts[0], "it was turned on");

    record.as.event.kind = MARGIN_EVENT_KINDS;
    EXPECT_EQ(Opened(saved(kFormat2)).fault, kInvalid);
}

TEST(SavedFormat2, RefusesMalformedFields) {
    const auto fault = [](const std::string &fields) { return Opened(variant_file(fields)).fault; };
    EXPECT_EQ(fault(group(5, "\x1c\0\x14\1\0\0\0"s)), kInvalid) << "another wire type";
    EXPECT_EQ(fault(group(5, "\x63\0\x18\1"s) + group(99, "padding")), kInvalid)
        << "past its group";
    EXPECT_EQ(fault(group(6, sized(1, 0x50, "endless"))), kInvalid);
    EXPECT_EQ(fault(group(6, sized(1, 0x50, "two\0ends\0"s))), kInvalid);
    EXPECT_EQ(Opened(header(kFormat2) + "\1\0\x40\xff\xff\xff\xff"s).fault, kCutShort);
}

TEST(SavedFormat2, WritesNothingPastItsCapacity) {
    const MarginRecord record = variant_with_query("SELECT 1;");
    const size_t size = encoded(record, kFormat2).size();
    for (size_t capacity = 0; capacity <= size; capacity++) {
        std::string out(size + 100, '#');
        ASSERT_EQ(margin_encode_record(&record, out.data(), capacity), size);
        ASSERT_EQ(out.find_first_not_of('#', capacity), std::string::npos) << capacity;
    }
}

// Finds a member that saved_fields.h lacks, and a tag that it uses twice.
template <typename Members> size_t bytes_lost() {
    Members written;
    Members read;
    auto *const before = reinterpret_cast<uint8_t *>(&written);
    auto *const after = static_cast<uint8_t *>(std::memset(&read, 0, sizeof read));
    for (size_t i = 0; i < sizeof written; i++)
        before[i] = static_cast<uint8_t>(1 + i % 101);
    std::vector<char> bytes(10 * sizeof written);
    wire::Writer writer(bytes.data(), bytes.size());
    writer(1, wire::kGroup, written);
    wire::Reader({bytes.data(), writer.size()})(1, wire::kGroup, read);
    size_t lost = 0;
    for (size_t i = 0; i < sizeof written; i++)
        lost += before[i] != after[i];
    return lost;
}

// With the padding after it.
constexpr size_t kSessionBytes = sizeof(MarginRuns) - offsetof(MarginRuns, timed_out_session);

TEST(SavedFormat2, LosesOnlyPadding) {
    EXPECT_EQ(bytes_lost<MarginVariantKey>(), sizeof MarginVariantKey::is_pin);
    EXPECT_EQ(bytes_lost<MarginControl>(), 0U);
    EXPECT_EQ(bytes_lost<MarginRole>(), sizeof MarginRole::balance_ms);
    EXPECT_EQ(bytes_lost<MarginSavedEvent>(), 0U);
    EXPECT_EQ(bytes_lost<MarginRuns>(), kSessionBytes);
    EXPECT_EQ(bytes_lost<MarginHour>(), 0U);
    constexpr size_t kFindingPadding =
        sizeof(MarginFinding) - offsetof(MarginFinding, discount) - sizeof(float);
    EXPECT_EQ(bytes_lost<MarginVariant>(),
              2 * (kFindingPadding + kSessionBytes) + sizeof MarginVariant::sample +
                  sizeof(MarginVariant) - offsetof(MarginVariant, sizes_changed) - 1);
}

TEST(SavedFormat2, LosesOfAClassOnlyPaddingAndWhatIsMeantToBeForgotten) {
    constexpr size_t kUnsaved =
        sizeof MarginClass::queued_at + sizeof MarginClass::calm_calls +
        sizeof MarginClass::quick_sample_ms + sizeof MarginClass::queued_ms +
        sizeof MarginClass::mode + sizeof MarginClass::hindrance +
        sizeof MarginClass::stays_in_session + MARGIN_BANDS * sizeof MarginBand::back_off +
        MARGIN_RECENT_CONSTANTS * kSessionBytes;
    constexpr size_t kBandPadding =
        offsetof(MarginBand, total_ms) - offsetof(MarginBand, compiled) - sizeof(MarginCompiled);
    constexpr size_t kPlanPadding =
        sizeof(MarginKnownPlan) - offsetof(MarginKnownPlan, was_default) - sizeof(uint32_t);
    constexpr size_t kInnerPadding =
        sizeof(MarginUntimed) - offsetof(MarginUntimed, requests) - sizeof(uint32_t);
    constexpr size_t kPadding = MARGIN_BANDS * kBandPadding + MARGIN_KNOWN_PLANS * kPlanPadding +
                                kInnerPadding + sizeof(MarginClass) -
                                offsetof(MarginClass, keyed_by_whole_values) - 1;
    EXPECT_EQ(bytes_lost<MarginClass>(), kUnsaved + kPadding);
}

} // namespace
} // namespace margin::test::saved
