#pragma once

#include "cli/sql/sql_splitter.h"

#include <optional>
#include <vector>

namespace margin::cli {

// The SET statements that psql would have in force at a point of the file. A query takes them
// along, because queries run many times and each in a transaction of its own.
class SettingsInForce {
public:
    // Takes a setting, or the start or end of a transaction block.
    void apply(const Statement &statement);

    [[nodiscard]] bool in_transaction_block() const { return before_block_.has_value(); }
    [[nodiscard]] const std::vector<Statement> &statements() const { return settings_; }

private:
    std::vector<Statement> settings_;
    std::optional<std::vector<Statement>> before_block_;
};

} // namespace margin::cli
