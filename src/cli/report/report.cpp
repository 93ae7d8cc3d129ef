#include "cli/report/report.h"

#include "cli/base/console.h"
#include "cli/sql/extension.h"

#include <fmt/core.h>

namespace margin::cli {
namespace {

// The query id is text, because JavaScript and jq would round a 64-bit number.
constexpr const char *violation_columns =
    "queryid::pg_catalog.text, pg_catalog.pg_get_userbyid(userid) AS role,"
    " (SELECT datname FROM pg_catalog.pg_database WHERE oid = dbid) AS database, query, parameters,"
    " outcome, reason, state, margin, bound, cost, rival_cost, io_bytes, rival_io_bytes,"
    " difference, calls, mean_ms, default_ms, rival_ms, time_at_stake_ms, first_seen, last_seen,"
    " plan, rival_plan, hint, advice, cure";

} // namespace

Report read_report(const ConnectionOptions &server, std::optional<int> most_violations) {
    Connection connection(server);
    const Extension extension(connection);
    if (!extension.server().shared_store)
        tell("note", "each connection has a store of its own, so this one sees no other's "
                     "statements; add pg_margin to shared_preload_libraries");
    // JSON and the page are UTF-8, whatever PGCLIENTENCODING says.
    connection.execute("SET client_encoding = 'UTF8'");

    const auto select = [&](const std::string &columns, const char *view,
                            const std::string &clauses = {}) {
        return connection.query(
            fmt::format("SELECT *, pg_catalog.to_json(r) AS json FROM (SELECT {} FROM {} {}) AS r",
                        columns, extension.qualified(view), clauses));
    };
    const std::string totals =
        "pg_catalog.now() AS reported_at, (SELECT pg_catalog.count(*) FROM " +
        extension.qualified("pg_margin_violations") + ") AS violations";
    const std::string limit = most_violations ? std::to_string(*most_violations) : "ALL";
    return {
        extension.server(), select("*, " + totals, "pg_margin_status").at(0),
        select("*", "pg_margin_buckets", "ORDER BY margin_to"),
        select(violation_columns, "pg_margin_violations",
               "ORDER BY time_at_stake_ms DESC LIMIT " + limit),
        select("queryid::pg_catalog.text, outcome, cost, mean_ms, calls", "pg_margin_decisions")};
}

} // namespace margin::cli
