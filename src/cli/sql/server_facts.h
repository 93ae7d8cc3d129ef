#pragma once

#include <map>
#include <optional>
#include <string>

// What the extension tells the client, as plain data.
namespace margin::cli {

struct ServerFacts {
    std::string database;
    std::string role;
    std::string postgres_version;
    std::string library_version;
    bool shared_store = false;
    std::map<std::string, std::string> changed_settings; // pg_margin's, other than the mode
    std::string objects_version;
    std::string schema; // quoted
};

// Counters of pg_margin_status.
struct Activity {
    long long checks = 0;
    long long trials = 0;
    long long queued = 0;
    double spent_ms = 0; // on searches and trials
};

// A row of pg_margin_buckets. The one without an upper edge holds the statements with no rival.
struct Bucket {
    std::string name;
    std::optional<double> margin_to;
};

// A row of pg_margin_measure().
struct Candidate {
    std::string outline;
    std::string difference;
    double cost = 0;
    std::optional<double> margin;
    double penalty_unit = 0;
    double io_bytes = 0;
    std::optional<double> ms;
    std::optional<double> buffers;
    bool cut_off = false; // ms and buffers are lower bounds

    [[nodiscard]] bool finished() const { return ms && !cut_off; }
};

} // namespace margin::cli
