#pragma once

#include <optional>
#include <string>
#include <string_view>

// What EXPLAIN says about a statement, under the settings of a transaction.
namespace margin::cli {

class ReadOnlyTransaction;

// The text of EXPLAIN (COSTS OFF), in a form that is equal for equal plans.
std::string normal_outline(std::string_view explain_text);

// Ends the outline of a plan that differs from stock's only in not being compiled.
constexpr const char *without_jit = "\nWithout JIT";

std::string outline_of(ReadOnlyTransaction &transaction, const std::string &statement);

// Whether its plan changes or locks rows, perhaps through a WITH query, a view or a rule.
bool writes_or_locks(ReadOnlyTransaction &transaction, const std::string &statement);

bool is_compiled(ReadOnlyTransaction &transaction, const std::string &statement);
double planning_ms(ReadOnlyTransaction &transaction, const std::string &statement);

// Empty when the cost includes the charge for a disabled node.
std::optional<double> cost_of(ReadOnlyTransaction &transaction, const std::string &statement);

// Empty when compute_query_id is off.
std::optional<long long> query_id_of(ReadOnlyTransaction &transaction,
                                     const std::string &statement);

// Runs the statement. Like pg_margin_measure(), leaves out planning and output.
double execution_ms(ReadOnlyTransaction &transaction, const std::string &statement);

} // namespace margin::cli
