// A saved file: a header, then records. The shim appends a CRC-32C.
#pragma once

#include "border/store.h"

#include <set>
#include <string_view>
#include <tuple>

namespace margin {

// Nothing read from a file is trusted until open() has passed all of it.
class SavedFile {
public:
    // Returns what is wrong with the bytes, or null. They must outlive this and its records.
    const char *open(std::string_view bytes, uint32_t server_major);
    bool next(MarginRecord &record);

private:
    using ClassId = std::tuple<uint32_t, uint32_t, uint32_t, uint32_t, uint64_t>;

    static ClassId class_of(const MarginRecord &record);
    const char *take_record(std::string_view &bytes, MarginRecord &record) const;

    bool is_format_1_ = false;
    std::string_view unread_;
    std::set<ClassId> with_format_1_pins_;
};

} // namespace margin
