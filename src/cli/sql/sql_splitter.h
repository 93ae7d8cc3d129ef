#pragma once

#include "cli/sql/statement.h"

#include <functional>
#include <string_view>

namespace margin::cli {

// Cuts a psql script into statements. Any bytes are accepted: the server judges the syntax.
// A statement can change the dialect, so `take` answers each with the dialect of what follows it.
void split_sql(std::string_view script, const Dialect &dialect,
               const std::function<Dialect(const Statement &)> &take);

} // namespace margin::cli
