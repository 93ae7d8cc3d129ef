#pragma once

#include "cli/sql/dialect.h"

#include <string>

namespace margin::cli {

struct Statement {
    enum class Kind {
        query,
        setting,
        local_setting,
        discard_all,
        begin,
        commit,
        rollback,
        backslash_command,
        other
    };

    Kind kind = Kind::other;
    std::string text; // without the final semicolon
    int line = 0;
    std::string name;      // from the comment just before it; may be empty
    std::string parameter; // what a "SET parameter = ..." or "RESET parameter" changes
    Dialect dialect;
};

} // namespace margin::cli
