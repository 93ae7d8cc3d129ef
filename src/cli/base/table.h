#pragma once

#include <string>
#include <vector>

namespace margin::cli {

// Columns of text under a heading. Each letter of the alignment, l or r, is for one column.
class Table {
public:
    using Row = std::vector<std::string>;

    Table(std::string alignment, Row heading);

    void add(Row row);
    [[nodiscard]] std::string text() const;

private:
    std::string alignment_;
    std::vector<Row> rows_;
};

} // namespace margin::cli
