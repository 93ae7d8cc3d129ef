#include "cli/base/table.h"

#include "cli/base/text.h"

#include <algorithm>
#include <utility>

namespace margin::cli {

Table::Table(std::string alignment, Row heading) : alignment_(std::move(alignment)) {
    add(std::move(heading));
}

void Table::add(Row row) {
    rows_.push_back(std::move(row));
}

std::string Table::text() const {
    std::vector<size_t> widths(rows_.front().size());
    for (const Row &row : rows_)
        for (size_t column = 0; column < widths.size(); ++column)
            widths[column] = std::max(widths[column], character_count(row.at(column)));

    std::string text;
    for (const Row &row : rows_) {
        for (size_t column = 0; column < widths.size(); ++column) {
            const std::string padding(widths[column] - character_count(row[column]), ' ');
            text += "  ";
            text += alignment_.at(column) == 'l' ? row[column] + padding : padding + row[column];
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

} // namespace margin::cli
