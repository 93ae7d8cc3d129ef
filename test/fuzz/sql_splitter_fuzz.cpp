// Any bytes split without a fault, in any dialect, into statements that lie inside the script.
#include "cli/sql/sql_splitter.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <vector>

namespace {

using margin::cli::Dialect;
using margin::cli::Statement;

Dialect dialect_for(size_t number) {
    constexpr std::array encodings = {"UTF8", "SJIS", "BIG5", "GBK", "UHC", "GB18030", "JOHAB"};
    return {encodings.at(number % encodings.size()), number % 2 == 0};
}

// Any statement may change the dialect.
std::vector<Statement> split(std::string_view script, const Dialect &first) {
    std::vector<Statement> statements;
    margin::cli::split_sql(script, first, [&](const Statement &statement) {
        statements.push_back(statement);
        return dialect_for(statement.text.size());
    });
    return statements;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const std::string_view script(reinterpret_cast<const char *>(data), size);
    const auto last_line = 1 + std::count_if(script.begin(), script.end(),
                                             [](char c) { return c == '\n' || c == '\r'; });
    size_t total_length = 0;
    for (const Statement &statement : split(script, dialect_for(size))) {
        total_length += statement.text.size();
        if (statement.text.empty() || statement.line < 1 || statement.line > last_line ||
            total_length > size)
            std::abort();
        // Backslash commands are cut out of a statement, which can join its parts into new tokens.
        if (script.find('\\') != std::string_view::npos)
            continue;
        const std::vector<Statement> again = split(statement.text, statement.dialect);
        if (again.size() != 1 || again[0].text != statement.text || again[0].kind != statement.kind)
            std::abort();
    }
    return 0;
}
