#include "cli/report/read_report.h"

#include "cli/base/console.h"
#include "cli/report/entries.h"
#include "cli/report/read_configuration.h"
#include "cli/sql/extension.h"

#include <chrono>
#include <fmt/core.h>
#include <limits>
#include <map>
#include <thread>

namespace margin::cli {
namespace {

// The query id is text, because JavaScript and jq would round a 64-bit number.
constexpr const char *names = "queryid::text, pg_get_userbyid(userid) AS role,"
                              " (SELECT datname FROM pg_database WHERE oid = dbid) AS database";

constexpr const char *subject_columns =
    "userid, dbid, quote_ident(role) AS quoted_role, quote_ident(database) AS quoted_database,"
    " quote_literal(quote_ident(role)) AS role_literal";

constexpr const char *violation_columns =
    "query, parameters, outcome, reason, state, margin, bound, cost, rival_cost, io_bytes,"
    " rival_io_bytes, difference, calls, mean_ms, default_ms, rival_ms, time_at_stake_ms,"
    " first_seen, last_seen, plan, rival_plan, hint, advice, cure";

// A cast to "character" or "bit" would cut the value to one.
constexpr const char *variant_columns = R"(
    query, parameters,
    ARRAY(SELECT quote_nullable(value) || coalesce('::' || regexp_replace(regexp_replace(
                     regexp_replace(parameter_types[n], '^pg_catalog[.]', ''),
                     '^character(?=$|[[])', 'bpchar'), '^bit(?=$|[[])', '"bit"'), '')
          FROM unnest(parameters) WITH ORDINALITY AS p (value, n) ORDER BY n) AS literals,
    outcome, reason, margin, bound, calls, mean_ms, default_ms, rival_ms, cost, rival_cost, io_bytes,
    rival_io_bytes, difference, plan, rival_plan, state, state_reason, verdict_difference, hint,
    any_constants, decided_at, replaced_ms, winner_ms, verdict_calls, verdict_mean_ms, rescues,
    time_saved_ms, time_spent_ms, time_lost_ms, advice, cure)";

std::string zoned(const char *timestamp) {
    return fmt::format("to_char({}, 'YYYY-MM-DD HH24:MI:SS TZ') AS zoned", timestamp);
}

Subject subject_of(const Row &row) {
    return {row.text("userid"),       row.text("dbid"),           row.text("queryid"),
            row.text("role"),         row.text("database"),       row.text("quoted_role"),
            row.text("role_literal"), row.text("quoted_database")};
}

Variant variant_of(const Row &row) {
    Variant variant;
    variant.query = row.text("query");
    variant.parameters = row.text("numbered_literals");
    variant.outcome = row.text("outcome");
    variant.reason = row.text("reason");
    variant.margin = row.number("margin");
    variant.bound = row.number("bound");
    variant.difference = row.text("difference");
    variant.default_ms = row.number("default_ms");
    variant.rival_ms = row.number("rival_ms");
    variant.state = row.text("state");
    variant.state_reason = row.text("state_reason");
    variant.verdict_difference = row.text("verdict_difference");
    variant.hint = row.text("hint");
    variant.any_constants = row.flag("any_constants");
    variant.verdict_calls = row.count("verdict_calls");
    variant.verdict_mean_ms = row.number("verdict_mean_ms").value_or(0);
    variant.rescues = row.count("rescues");
    variant.stake_ms = row.number("stake_ms").value_or(0);
    variant.saved_ms = row.number("time_saved_ms").value_or(0);
    variant.lost_ms = row.number("time_lost_ms").value_or(0);
    variant.advice = row.text("advice");
    variant.cure = row.text("cure");
    variant.json = row.text("json");
    return variant;
}

Entry entry_of(const Row &row) {
    Entry entry;
    entry.subject = subject_of(row);
    entry.calls = row.count("calls");
    entry.savings = {row.number("saved_ms").value_or(0),  row.number("estimated_ms").value_or(0),
                     row.number("lost_ms").value_or(0),   row.number("spent_ms").value_or(0),
                     row.number("worker_ms").value_or(0), row.flag("is_lower_bound")};
    entry.still_at_stake_ms = row.number("unchecked_stake_ms").value_or(0);
    entry.times = row.text("times");
    entry.has_open_cure = row.flag("has_open_cure");
    entry.role_logs_in = row.flag("logs_in");
    entry.rescues = row.count("rescues");
    entry.last_seen = row.text("last_seen");
    return entry;
}

class Views {
public:
    Views(Connection &connection, const Extension &extension)
        : connection_(connection), extension_(extension) {}

    std::vector<std::string> json_rows(const std::string &columns, const char *view,
                                       const std::string &clauses = {}) {
        std::vector<std::string> rows;
        for (const Row &row :
             connection_.query(fmt::format("SELECT to_json(r) FROM (SELECT {} FROM {} {}) AS r",
                                           columns, extension_.qualified(view), clauses)))
            rows.push_back(row.text("to_json"));
        return rows;
    }

    Status status() {
        const Row row = connection_.query_row(fmt::format(
            "SELECT *, {}, to_json(r) AS json"
            " FROM (SELECT *, now() AS reported_at, (SELECT count(*) FROM {}) AS violations"
            " FROM {}) AS r",
            zoned("reported_at"), extension_.qualified("pg_margin_violations"),
            extension_.qualified("pg_margin_status")));
        return {row.text("zoned"),    row.count("classes"),        row.count("violations"),
                row.count("rescues"), row.number("learned_bound"), row.text("json")};
    }

    // It gives up on a queue that does not get shorter.
    bool await_worker() {
        using namespace std::chrono_literals;
        constexpr auto patience = 5min;
        auto shortest = std::numeric_limits<long long>::max();
        auto deadline = std::chrono::steady_clock::now() + patience;
        for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(200ms)) {
            const long long queued =
                connection_
                    .query_row("SELECT queued FROM " + extension_.qualified("pg_margin_status()"))
                    .count("queued");
            if (queued == 0)
                return true;
            if (queued < shortest)
                deadline = std::chrono::steady_clock::now() + patience;
            shortest = std::min(shortest, queued);
        }
        return false;
    }

    // Whether a cure has been applied can be told only in its own database.
    std::vector<Entry> classes() {
        std::vector<Entry> entries;
        std::map<long long, size_t> places;
        for (const Row &row : connection_.query(fmt::format(
                 "SELECT n.*, {}, class_id, calls, rescues, unchecked_stake_ms, saved_ms,"
                 " estimated_ms, lost_ms, spent_ms, worker_ms, is_lower_bound,"
                 " to_json(last_seen) #>> '{{}}' AS last_seen,"
                 " CASE WHEN times IS NOT NULL THEN json_build_object('from', times_from,"
                 "  'step_seconds', step_seconds, 'mean_ms', times) END AS times,"
                 " database <> current_database() OR"
                 "  stored.queryid IN (SELECT unnest(queryids) FROM {}) AS has_open_cure,"
                 " (SELECT rolcanlogin FROM pg_roles WHERE oid = userid) AS logs_in"
                 " FROM {} AS stored, LATERAL (SELECT {}) AS n ORDER BY class_id",
                 subject_columns, extension_.qualified("pg_margin_cures"),
                 extension_.qualified("pg_margin_savings()"), names))) {
            places.emplace(row.count("class_id"), entries.size());
            entries.push_back(entry_of(row));
        }
        for (const Row &row : connection_.query(fmt::format(
                 "SELECT v.*, to_json(v) AS json, class_id, stake_ms,"
                 " (SELECT string_agg(format('$%s = %s', i, literal), ', ' ORDER BY i)"
                 "  FROM unnest(literals) WITH ORDINALITY AS l (literal, i)) AS numbered_literals"
                 " FROM {} AS stored, LATERAL (SELECT {}) AS v",
                 extension_.qualified("pg_margin_variants()"), variant_columns)))
            if (const auto place = places.find(row.count("class_id")); place != places.end())
                entries[place->second].variants.push_back(variant_of(row));
        return entries;
    }

    std::vector<Cure> cures() {
        std::vector<Cure> cures;
        for (const Row &row : connection_.query(fmt::format(
                 "SELECT *, to_json(c) AS json FROM (SELECT cure, cause, relation, statements,"
                 " queryids::text[], saving_ms, index_bytes, writes_per_second FROM {}) AS c",
                 extension_.qualified("pg_margin_cures"))))
            cures.push_back({row.text("cure"), row.text("cause"), row.text("relation"),
                             row.count("statements"), row.number("saving_ms").value_or(0),
                             row.number("index_bytes"), row.number("writes_per_second"),
                             row.text("json")});
        return cures;
    }

    std::vector<Event> events() {
        std::vector<Event> events;
        for (const Row &row : connection_.query(fmt::format(
                 "SELECT e.*, {}, {}, to_json(e) AS json"
                 " FROM (SELECT *, row_number() OVER () AS place FROM {}) AS stored,"
                 " LATERAL (SELECT at, {}, event, detail, actor, before_ms, after_ms) AS e"
                 " ORDER BY e.at DESC, place DESC",
                 subject_columns, zoned("e.at"), extension_.qualified("pg_margin_events"), names)))
            events.push_back({subject_of(row), row.text("zoned"), row.text("event"),
                              row.text("detail"), row.text("actor"),
                              row.number("before_ms").value_or(0),
                              row.number("after_ms").value_or(0), row.text("json")});
        return events;
    }

    std::vector<Control> controls() {
        std::vector<Control> controls;
        for (const Row &row : connection_.query(
                 fmt::format("SELECT n.*, {}, control FROM {}, LATERAL (SELECT {}) AS n",
                             subject_columns, extension_.qualified("pg_margin_controls"), names)))
            controls.push_back({subject_of(row), row.text("control")});
        return controls;
    }

private:
    Connection &connection_;
    const Extension &extension_;
};

} // namespace

Report read_report(const ConnectionOptions &server, const ReportOptions &options) {
    Connection connection(server);
    const Extension extension(connection);
    if (!extension.server().shared_store)
        tell("note", "each connection has a store of its own, so this one sees no other's "
                     "statements; add pg_margin to shared_preload_libraries");
    // JSON and the page are UTF-8, whatever PGCLIENTENCODING says.
    connection.insist_on_utf8();
    connection.execute("SET search_path = pg_catalog, pg_temp");
    // The planner takes each function for a thousand rows, and would compile these queries.
    connection.execute("SET jit = off");

    Views views(connection, extension);
    Report report;
    report.worker_is_stuck = options.fail_above_ms && !views.await_worker();
    report.server = extension.server();
    report.configuration = read_configuration(connection);
    report.status = views.status();
    report.entries = views.classes();
    report.events = views.events();
    report.cures = views.cures();
    report.hours = views.json_rows("*", "pg_margin_savings_by_hour");
    report.buckets = views.json_rows("*", "pg_margin_buckets", "ORDER BY margin_to");
    report.violations =
        views.json_rows(fmt::format("{}, {}", names, violation_columns), "pg_margin_violations",
                        "ORDER BY time_at_stake_ms DESC LIMIT " +
                            (options.limit ? std::to_string(*options.limit) : "ALL"));
    report.decisions =
        views.json_rows("queryid::text, outcome, cost, mean_ms, calls", "pg_margin_decisions");
    const Row here = connection.query_row(
        fmt::format("SELECT oid, EXISTS (SELECT FROM {} WHERE dbid = here.oid) AS has_checks"
                    " FROM pg_database AS here WHERE datname = current_database()",
                    extension.qualified("pg_margin_decisions")));
    report.dbid = here.text("oid");
    report.database_has_checks = here.flag("has_checks");
    complete_entries(report, views.controls());

    return report;
}

} // namespace margin::cli
