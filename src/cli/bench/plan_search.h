#pragma once

#include "cli/bench/bench_result.h"

namespace margin::cli {

class Connection;
class Extension;
class ReadOnlyTransaction;

// The plan that the statement gets in this transaction, which is in resolve.
std::string resolve_outline_of(ReadOnlyTransaction &transaction, const BenchedStatement &statement);

// Times the plan that resolve would give the statement now, without letting a trial change it.
void time_resolve_plan(Connection &connection, BenchedStatement &statement);

// Times stock's plan and resolve's, and looks for a faster one among the extension's rivals and
// the plans of enable_* settings. The contenders take turns, for `runs` runs each.
void search_plans(Connection &connection, Extension &extension, BenchedStatement &statement,
                  int runs);

// For a statement that writes or locks rows: times the reading part of stock's plan and its rivals.
void time_reading_parts(Extension &extension, BenchedStatement &statement, int runs);

} // namespace margin::cli
