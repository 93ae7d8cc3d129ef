#include "cli/sql/extension.h"

#include "cli/base/failure.h"
#include "cli/sql/explain.h"
#include "cli/sql/workload.h"

#include <algorithm>
#include <fmt/core.h>

namespace margin::cli {
namespace {

constexpr std::string_view client_version = PG_MARGIN_VERSION;
constexpr const char *this_database = "(SELECT oid FROM pg_catalog.pg_database"
                                      " WHERE datname = pg_catalog.current_database())";

// Versions that differ only in their third number share their SQL objects.
std::string_view release_of(std::string_view version) {
    return version.substr(0, version.find('.', version.find('.') + 1));
}

bool is_supported(std::string_view version) {
    return release_of(version) == release_of(client_version);
}

Row find_extension(Connection &connection) {
    const std::vector<Row> found = connection.query(
        "SELECT extversion, extnamespace::pg_catalog.regnamespace AS schema, current_user AS role"
        " FROM pg_catalog.pg_extension WHERE extname = 'pg_margin'");
    if (!found.empty())
        return found.front();
    const bool installed =
        !connection.query("SELECT FROM pg_catalog.pg_available_extensions WHERE name = 'pg_margin'")
             .empty();
    throw Failure(
        fmt::format("database \"{}\" does not have the pg_margin extension", connection.database()),
        installed ? "As a superuser, run: CREATE EXTENSION pg_margin;"
                  : "Install it on the server (make install), then as a superuser run: "
                    "CREATE EXTENSION pg_margin;");
}

Row load_library(Connection &connection, const std::string &status_view) {
    try {
        return connection.query_row("SELECT version, store FROM " + status_view);
    } catch (const SqlError &error) {
        if (error.state() == sqlstate::insufficient_privilege)
            throw;
        throw Failure(
            fmt::format("the server could not load the pg_margin library: {}", error.what()),
            "Install the library for this PostgreSQL version on the server.");
    }
}

std::map<std::string, std::string> changed_settings(Connection &connection) {
    std::map<std::string, std::string> settings;
    for (const Row &row : connection.query(
             "SELECT name, pg_catalog.current_setting(name) AS value FROM pg_catalog.pg_settings"
             " WHERE pg_catalog.starts_with(name, 'pg_margin.') AND name <> 'pg_margin.mode'"
             " AND setting <> boot_val"))
        settings[row.text("name")] = row.text("value");
    return settings;
}

// Room for every candidate to reach its cutoff, so that the budget is not what stops one.
long long measuring_budget_ms(const Query &query, double cutoff) {
    constexpr double most_candidates = 100;
    constexpr double most_ms = 3'600'000;
    if (query.writes) // it has had no first run
        return static_cast<long long>(most_ms);
    return static_cast<long long>(
        std::clamp(most_candidates * cutoff * query.first_run_ms, 10'000.0, most_ms));
}

} // namespace

Extension::Extension(Connection &connection) : connection_(connection) {
    const Row extension = find_extension(connection);
    server_.schema = extension.text("schema");
    const std::string objects_version = extension.text("extversion");
    if (!is_supported(objects_version))
        throw Failure(
            fmt::format(
                "version mismatch: the client is {}, the extension in database \"{}\" is {}",
                client_version, connection.database(), objects_version),
            "Run ALTER EXTENSION pg_margin UPDATE, or use the client of that version.");

    const Row status = load_library(connection, qualified("pg_margin_status"));
    server_.database = connection.database();
    server_.role = extension.text("role");
    server_.postgres_version = connection.server_version();
    server_.library_version = status.text("version");
    server_.objects_version = objects_version;
    server_.shared_store = status.text("store").rfind("shared", 0) == 0;
    server_.changed_settings = changed_settings(connection);
    if (!is_supported(server_.library_version))
        throw Failure(fmt::format("version mismatch: the client is {}, the server's library is {}",
                                  client_version, server_.library_version),
                      "Install the same version on both sides, and restart the server.");
}

std::string Extension::qualified(const std::string &object) const {
    return server_.schema + "." + object;
}

Activity Extension::activity() {
    const Row status = connection_.query_row(
        "SELECT checks, trials, queued, search_ms + trial_ms AS spent_ms FROM " +
        qualified("pg_margin_status"));
    return {status.count("checks"), status.count("trials"), status.count("queued"),
            status.number("spent_ms").value_or(0)};
}

std::vector<Bucket> Extension::buckets() {
    std::vector<Bucket> buckets;
    for (const Row &row : connection_.query("SELECT bucket, margin_to FROM " +
                                            qualified("pg_margin_buckets") + " ORDER BY margin_to"))
        buckets.push_back({row.text("bucket"), row.number("margin_to")});
    return buckets;
}

std::set<ClassKey> Extension::known_classes() {
    std::set<ClassKey> classes;
    for (const Row &row :
         connection_.query(fmt::format("SELECT userid, queryid FROM {} WHERE dbid = {}",
                                       qualified("pg_margin_decisions"), this_database)))
        classes.emplace(row.count("userid"), row.count("queryid"));
    return classes;
}

void Extension::forget_role(const std::string &name) {
    connection_.execute(
        fmt::format("SELECT {}(oid, {}) FROM pg_catalog.pg_roles WHERE rolname = $1",
                    qualified("pg_margin_reset"), this_database),
        {name});
}

std::vector<Candidate> Extension::measure(const Query &query, double cutoff) {
    ReadOnlyTransaction transaction(connection_, query.settings, Mode::off);
    transaction.set("pg_margin.trial_budget", std::to_string(measuring_budget_ms(query, cutoff)));
    std::vector<Candidate> candidates;
    for (const Row &row :
         connection_.query("SELECT * FROM " + qualified("pg_margin_measure") + "($1, $2)",
                           {query.text, fmt::format("{}", cutoff)}))
        candidates.push_back({normal_outline(row.text("outline")), row.text("difference"),
                              row.number("cost").value_or(0), row.number("margin"),
                              row.number("penalty_unit").value_or(0),
                              row.number("io_bytes").value_or(0), row.number("ms"),
                              row.number("buffers"), row.flag("cut_off")});
    for (size_t rival = 1; rival < candidates.size(); ++rival)
        if (candidates[rival].outline == candidates[0].outline)
            candidates[rival].outline += without_jit;
    return candidates;
}

} // namespace margin::cli
