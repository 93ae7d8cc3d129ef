#include "cli/sql/explain.h"

#include "cli/base/text.h"
#include "cli/sql/read_only_transaction.h"

namespace margin::cli {
namespace {

constexpr double disable_cost = 1e10;

std::string explain(ReadOnlyTransaction &transaction, const std::string &options,
                    const std::string &statement) {
    const std::string command = "EXPLAIN (" + options + ") " + statement;
    std::string text;
    for (const Row &row : transaction.connection().query(command))
        text += row.text("\"QUERY PLAN\"") + '\n';
    return text;
}

// The last one, because a constant in the plan above could look the same.
std::optional<std::string> summary_value(const std::string &text, const std::string &label) {
    const std::string start = "\n" + label + ": ";
    const size_t found = text.rfind(start);
    if (found == std::string::npos)
        return std::nullopt;
    return text.substr(found + start.size());
}

double summary_ms(const std::string &text, const std::string &label) {
    const std::optional<std::string> value = summary_value(text, label);
    if (!value)
        throw SqlError("EXPLAIN gave no " + label);
    return std::stod(*value);
}

} // namespace

std::string normal_outline(std::string_view explain_text) {
    std::string outline;
    // PostgreSQL 18 marks the nodes that an enable_* setting could not avoid.
    for (const std::string_view line : lines_of(explain_text))
        if (trimmed(line) != "Disabled: true")
            outline.append(outline.empty() ? "" : "\n").append(line);
    return outline;
}

std::string outline_of(ReadOnlyTransaction &transaction, const std::string &statement) {
    return normal_outline(explain(transaction, "COSTS OFF", statement));
}

// No constant can pass for a node, because JSON escapes its quotes.
bool writes_or_locks(ReadOnlyTransaction &transaction, const std::string &statement) {
    const std::string plan = explain(transaction, "COSTS OFF, FORMAT JSON", statement);
    return plan.find(R"("Node Type": "ModifyTable")") != std::string::npos ||
           plan.find(R"("Node Type": "LockRows")") != std::string::npos;
}

bool is_compiled(ReadOnlyTransaction &transaction, const std::string &statement) {
    return explain(transaction, "FORMAT JSON", statement).find(R"("JIT": {)") != std::string::npos;
}

double planning_ms(ReadOnlyTransaction &transaction, const std::string &statement) {
    return summary_ms(explain(transaction, "COSTS OFF, SUMMARY", statement), "Planning Time");
}

std::optional<double> cost_of(ReadOnlyTransaction &transaction, const std::string &statement) {
    const std::string text = explain(transaction, "COSTS", statement);
    const size_t dots = text.find("..", text.find("  (cost="));
    if (dots == std::string::npos)
        return std::nullopt;
    const double cost = std::stod(text.substr(dots + 2));
    return cost < disable_cost ? std::optional(cost) : std::nullopt;
}

std::optional<long long> query_id_of(ReadOnlyTransaction &transaction,
                                     const std::string &statement) {
    const std::optional<std::string> id =
        summary_value(explain(transaction, "COSTS OFF, VERBOSE", statement), "Query Identifier");
    return id ? std::optional(std::stoll(*id)) : std::nullopt;
}

double execution_ms(ReadOnlyTransaction &transaction, const std::string &statement) {
    return summary_ms(explain(transaction, "ANALYZE, COSTS OFF, TIMING OFF", statement),
                      "Execution Time");
}

} // namespace margin::cli
