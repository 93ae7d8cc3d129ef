#pragma once

#include "cli/sql/server_facts.h"
#include "cli/sql/sql_splitter.h"

#include <functional>
#include <string>
#include <vector>

namespace margin::cli {

class Connection;
class SettingsInForce;

struct Query {
    std::string name;
    int line = 0;
    std::string text;
    std::vector<Statement> settings;
    bool writes = false; // or locks rows: it is never run, and only its reading part is timed
    double first_run_ms = 0;
    bool failed = false;
};

// A statement of the file that is in none of the figures.
struct Omission {
    std::string name;
    int line = 0;
    bool failed = false; // rather than skipped
    std::string reason;
};

// The queries of a SQL file. One that fails, at any point, is reported and left out from then on.
class Workload {
public:
    // Runs each query that only reads once, on stock PostgreSQL, which also warms the cache.
    Workload(Connection &connection, std::string path, std::string_view script);

    // Shows progress, and fails the query for which `visit` throws a SqlError.
    void for_each(const std::string &phase,
                  const std::function<void(const Query &, size_t index)> &visit);

    void note(const Query &query, const std::string &message) const;

    [[nodiscard]] const std::vector<Query> &queries() const { return queries_; }
    [[nodiscard]] const std::vector<Omission> &omissions() const { return omissions_; }

private:
    void admit(Connection &connection, const Statement &statement, SettingsInForce &settings);
    void omit(Omission omission);
    [[nodiscard]] std::string place(int line, const std::string &name) const;

    std::string path_;
    Dialect dialect_; // at the point that reading has reached
    std::vector<Query> queries_;
    std::vector<Omission> omissions_;
};

// The lines that say what was measured, and where.
std::string workload_heading(const ServerFacts &server, size_t measured, size_t writes,
                             const std::vector<Omission> &omissions);

} // namespace margin::cli
