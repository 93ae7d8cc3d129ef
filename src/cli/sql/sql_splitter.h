#pragma once

#include "cli/sql/dialect.h"

#include <functional>
#include <string>
#include <string_view>

namespace margin::cli {

struct Statement {
    enum class Kind {
        query,
        setting,
        local_setting,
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

// Cuts a psql script into statements. Any bytes are accepted: the server judges the syntax.
// A statement can change the dialect, so `take` answers each with the dialect of what follows it.
void split_sql(std::string_view script, const Dialect &dialect,
               const std::function<Dialect(const Statement &)> &take);

} // namespace margin::cli
