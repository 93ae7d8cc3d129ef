// The header is the magic, the format and the server's major version, on which query ids depend.
// In format 2 each record is a group of fields (wire.h, saved_fields.h).
#include "core/memory/saved_store.h"

#include "core/memory/format_1.h"
#include "core/memory/saved_fields.h"

namespace margin {
namespace {

constexpr std::string_view kMagic{"PGMARGIN"};
constexpr uint32_t kFormat = 2;
constexpr size_t kHeaderBytes = 16;
constexpr wire::Tag kRecordTag = 1;

constexpr const char *kCutShort = "It is cut short.";
constexpr const char *kInvalid = "It has an invalid record.";

struct NativeReader {
    const char *at;

    template <typename Stored, typename Member> void pass(Member &member) {
        Stored stored{};
        std::memcpy(&stored, at, sizeof stored);
        at += sizeof stored;
        member = stored;
    }
};

bool split_format_1_texts(std::string_view packed, MarginRecord &record) {
    if (record.kind != MARGIN_VARIANT_RECORD)
        return packed.empty() && record.kind < MARGIN_EVENT_RECORD;
    std::fill(std::begin(record.texts), std::end(record.texts), "");
    if (packed.empty())
        return true;
    for (size_t i = 0; i < format_1::kTexts; i++) {
        const size_t length = packed.find('\0');
        if (length == std::string_view::npos)
            return false;
        record.texts[i] = packed.data();
        packed.remove_prefix(length + 1);
    }
    return packed.empty();
}

const char *take_format_1(std::string_view &bytes, MarginRecord &record) {
    using format_1::kAlignment;
    if (bytes.size() < format_1::kRecordBytes)
        return kCutShort;
    NativeReader reader{bytes.data()};
    uint32_t text_bytes = 0;
    format_1::walk(reader, record, text_bytes);
    bytes.remove_prefix(format_1::kRecordBytes);

    const uint64_t padded = (uint64_t{text_bytes} + kAlignment - 1) / kAlignment * kAlignment;
    if (bytes.size() < padded)
        return kCutShort;
    const std::string_view texts = bytes.substr(0, text_bytes);
    bytes.remove_prefix(padded);
    return split_format_1_texts(texts, record) ? nullptr : kInvalid;
}

const char *take_format_2(std::string_view &bytes, MarginRecord &record) {
    const std::string_view whole = bytes;
    if (!wire::take_field(bytes))
        return kCutShort;
    wire::Reader reader(whole.substr(0, whole.size() - bytes.size()));
    reader(kRecordTag, wire::kGroup, record);
    return reader.well_formed() ? nullptr : kInvalid;
}

} // namespace

extern "C" size_t margin_encode_header(uint32_t server_major, char *out, size_t capacity) {
    wire::Writer writer(out, capacity);
    writer.append(kMagic);
    writer.append(kFormat, 4);
    writer.append(server_major, 4);
    return writer.size();
}

extern "C" size_t margin_encode_record(const MarginRecord *source, char *out, size_t capacity) {
    MarginRecord record = *source; // one list of fields serves to read and to write
    wire::Writer writer(out, capacity);
    writer(kRecordTag, wire::kGroup, record);
    return writer.size();
}

const char *SavedFile::open(std::string_view bytes, uint32_t server_major) {
    if (bytes.size() < kHeaderBytes || bytes.substr(0, kMagic.size()) != kMagic)
        return "It is not a pg_margin file.";
    NativeReader native{bytes.data() + kMagic.size()};
    uint32_t native_format = 0;
    uint32_t native_major = 0;
    format_1::pass<uint32_t>(native, native_format, native_major);
    is_format_1_ = native_format == 1;
    if (!is_format_1_ && wire::little_endian(bytes.substr(8, 4)) != kFormat)
        return "Its format is unknown to this release.";
    if ((is_format_1_ ? native_major : wire::little_endian(bytes.substr(12, 4))) != server_major)
        return "It was written by another major version of PostgreSQL.";

    MarginRecord record;
    for (std::string_view rest = bytes.substr(kHeaderBytes); !rest.empty();) {
        if (const char *fault = take_record(rest, record))
            return fault;
        if (is_format_1_ && record.key.is_pin != 0)
            with_format_1_pins_.insert(class_of(record));
    }
    unread_ = bytes.substr(kHeaderBytes);
    return nullptr;
}

bool SavedFile::next(MarginRecord &record) {
    if (unread_.empty())
        return false;
    take_record(unread_, record);
    // A pin must still be found under the key that it was given. Other variants can be relearned.
    if (record.kind == MARGIN_CLASS_RECORD && with_format_1_pins_.count(class_of(record)) > 0)
        record.as.class_.keyed_by_whole_values = 1;
    return true;
}

SavedFile::ClassId SavedFile::class_of(const MarginRecord &record) {
    const MarginClassKey &key = record.key.class_;
    return {key.dbid, key.userid, key.caller, key.tables, key.queryid};
}

const char *SavedFile::take_record(std::string_view &bytes, MarginRecord &record) const {
    std::memset(&record, 0, sizeof record);
    if (const char *fault = (is_format_1_ ? take_format_1 : take_format_2)(bytes, record))
        return fault;
    if (record.kind == MARGIN_VARIANT_RECORD && record.as.variant.choice.state == MARGIN_PINNED)
        record.key.is_pin = 1;

    wire::Validator validator;
    validator(kRecordTag, wire::kGroup, record);
    return validator.valid() ? nullptr : kInvalid;
}

} // namespace margin
