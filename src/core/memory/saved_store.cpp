// The layout of the saved store and of the pin file: a header, then records, each followed by its
// texts. The shim appends a CRC-32C. Nothing read from a file is trusted until it has passed here.
#include "border/store.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string_view>

namespace {

constexpr uint32_t kFormat = 1;
constexpr std::string_view kMagic{"PGMARGIN"};

// A change to any of these is a new format, and needs a migration from the released ones.
static_assert(sizeof(MarginRole) == 24 && sizeof(MarginControl) == 24);
static_assert(offsetof(MarginClass, overran_shapes) == 1448);
static_assert(sizeof(MarginVariant) == 1272);

size_t padded(size_t bytes) {
    return (bytes + 7) / 8 * 8;
}

bool is_valid(const MarginFinding &finding) {
    return finding.outcome < MARGIN_OUTCOMES && finding.obstacle < MARGIN_OBSTACLES;
}

bool is_valid(const MarginRecipe &recipe) {
    return recipe.families >> MARGIN_FAMILIES == 0 && recipe.rule_count <= MARGIN_MAX_RULES &&
           std::all_of(recipe.rules, recipe.rules + recipe.rule_count,
                       [](const MarginRule &rule) { return rule.kind < MARGIN_RULE_KINDS; });
}

// Counts and timestamps are added and subtracted, and times become trials' allowances.
bool are_sane(std::initializer_list<int64_t> numbers) {
    return std::all_of(numbers.begin(), numbers.end(),
                       [](int64_t number) { return number >= 0 && number < int64_t{1} << 60U; });
}

bool is_time(float ms) {
    return ms >= 0 && std::isfinite(ms);
}

bool is_valid(const MarginRuns &runs) {
    return are_sane({runs.calls}) && is_time(runs.least_ms);
}

bool is_valid(const MarginClass &class_) {
    return are_sane({class_.calls, class_.first_seen, class_.last_seen, class_.last_logged}) &&
           std::all_of(std::begin(class_.recent), std::end(class_.recent),
                       [](const MarginRecent &recent) { return is_valid(recent.runs); }) &&
           std::all_of(std::begin(class_.bands), std::end(class_.bands),
                       [](const MarginBand &band) { return are_sane({band.calls}); });
}

bool has_sane_numbers(const MarginVariant &variant) {
    return are_sane(
               {variant.calls, variant.checked_at_call, variant.last_seen, variant.queued_at}) &&
           is_valid(variant.runs) && is_valid(variant.choice.runs) &&
           std::all_of(std::begin(variant.evidence), std::end(variant.evidence),
                       [](const MarginEvidence &evidence) { return is_time(evidence.ms); });
}

bool is_valid(const MarginRecord &record, std::string_view texts) {
    if (record.kind == MARGIN_CLASS_RECORD && !is_valid(record.as.class_))
        return false;
    if (record.kind == MARGIN_VARIANT_RECORD) {
        const MarginVariant &variant = record.as.variant;
        return has_sane_numbers(variant) && is_valid(variant.finding) && is_valid(variant.alarm) &&
               is_valid(variant.choice.recipe) && variant.choice.state < MARGIN_STATES &&
               variant.choice.grounds < MARGIN_GROUNDS &&
               variant.offline_obstacle < MARGIN_OBSTACLES &&
               (texts.empty() || (texts.back() == '\0' &&
                                  std::count(texts.begin(), texts.end(), '\0') == MARGIN_TEXTS));
    }
    if (record.kind == MARGIN_CONTROL_RECORD && record.as.control.kind != MARGIN_CONTROL_EXCLUDE &&
        record.as.control.kind != MARGIN_CONTROL_REJECT)
        return false;
    return record.kind >= MARGIN_ROLE_RECORD && record.kind <= MARGIN_CONTROL_RECORD &&
           texts.empty();
}

} // namespace

MarginFileHeader margin_file_header(uint32_t server_major) {
    MarginFileHeader header{{}, kFormat, server_major};
    kMagic.copy(header.magic, sizeof header.magic);
    return header;
}

size_t margin_file_record(const char *bytes, size_t offset, MarginRecord *out, const char **texts) {
    std::memset(out, 0, sizeof *out);
    std::memcpy(out, bytes + offset, MARGIN_RECORD_BYTES);
    *texts = bytes + offset + MARGIN_RECORD_BYTES;
    return offset + MARGIN_RECORD_BYTES + padded(out->text_bytes);
}

const char *margin_file_fault(const char *bytes, size_t size, uint32_t server_major) {
    MarginFileHeader header{};
    if (size < sizeof header || std::string_view(bytes, kMagic.size()) != kMagic)
        return "It is not a pg_margin file.";
    std::memcpy(&header, bytes, sizeof header);
    if (header.format != kFormat)
        return "Its format is unknown to this release.";
    if (header.server_major != server_major)
        return "It was written by another major version of PostgreSQL.";
    for (size_t offset = sizeof header; offset < size;) {
        MarginRecord record{};
        const char *texts = nullptr;
        if (size - offset < MARGIN_RECORD_BYTES)
            return "It is cut short.";
        offset = margin_file_record(bytes, offset, &record, &texts);
        if (offset > size)
            return "It is cut short.";
        if (!is_valid(record, {texts, record.text_bytes}))
            return "It has an invalid record.";
    }
    return nullptr;
}
