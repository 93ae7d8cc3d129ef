#pragma once

#include "cli/sql/connection.h"
#include "cli/sql/server_facts.h"

namespace margin::cli {

// Rows of the extension's views. Each also has a column "json" that holds all the others.
struct Report {
    ServerFacts server;
    Row status;
    std::vector<Row> buckets;
    std::vector<Row> violations; // the worst first
    std::vector<Row> decisions;
};

Report read_report(const ConnectionOptions &server, std::optional<int> most_violations);

} // namespace margin::cli
