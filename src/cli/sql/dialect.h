#pragma once

#include <string>

namespace margin::cli {

// The settings that decide how the server reads a statement's bytes.
struct Dialect {
    std::string encoding = "UTF8";
    bool standard_strings = true;

    bool operator==(const Dialect &other) const {
        return encoding == other.encoding && standard_strings == other.standard_strings;
    }
};

} // namespace margin::cli
