// Writes and opens saved files in each format, for the unit tests and the fuzzer.
#pragma once

#include "core/memory/format_1.h"

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace margin::test::saved {

enum Format : uint32_t { kFormat1 = 1, kFormat2 };

constexpr uint32_t kMajor = 15;

struct NativeWriter {
    std::string bytes;

    template <typename Stored> void pass(Stored stored) {
        bytes.append(reinterpret_cast<const char *>(&stored), sizeof stored);
    }
};

inline MarginRecord record_of(uint32_t kind) {
    MarginRecord record;
    std::memset(&record, 0, sizeof record);
    record.kind = kind;
    if (kind == MARGIN_CONTROL_RECORD)
        record.as.control.kind = MARGIN_CONTROL_EXCLUDE;
    return record;
}

inline std::string header(Format format) {
    NativeWriter writer{"PGMARGIN"};
    writer.pass<uint32_t>(kFormat1);
    writer.pass<uint32_t>(kMajor);
    if (format == kFormat2)
        margin_encode_header(kMajor, writer.bytes.data(), writer.bytes.size());
    return writer.bytes;
}

inline std::string in_format_1(MarginRecord record, std::string packed_texts) {
    using format_1::kAlignment;
    NativeWriter writer;
    auto text_bytes = static_cast<uint32_t>(packed_texts.size());
    format_1::walk(writer, record, text_bytes);
    writer.bytes.resize(format_1::kRecordBytes);
    packed_texts.resize((text_bytes + kAlignment - 1) / kAlignment * kAlignment);
    return writer.bytes + packed_texts;
}

inline std::string encoded(const MarginRecord &record, Format format) {
    if (format == kFormat2) {
        std::vector<char> bytes(margin_encode_record(&record, nullptr, 0));
        return {bytes.data(), margin_encode_record(&record, bytes.data(), bytes.size())};
    }
    std::string packed;
    for (size_t i = 0; record.kind == MARGIN_VARIANT_RECORD && i < format_1::kTexts; i++)
        packed += std::string(record.texts[i] != nullptr ? record.texts[i] : "") + '\0';
    return in_format_1(record, packed.size() > format_1::kTexts ? packed : "");
}

struct Opened {
    std::vector<char> bytes; // exact, so that ASan sees any overrun
    std::vector<MarginRecord> records;
    std::string fault;

    explicit Opened(std::string_view file, uint32_t major = kMajor)
        : bytes(file.begin(), file.end()) {
        const char *why = nullptr;
        MarginFile *opened = margin_file_open(bytes.data(), bytes.size(), major, &why);
        fault = why != nullptr ? why : "";
        for (MarginRecord record; opened != nullptr && margin_file_next(opened, &record);)
            records.push_back(record);
        margin_file_close(opened);
    }
};

} // namespace margin::test::saved
