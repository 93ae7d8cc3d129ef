#include "cli/report/report_text.h"

#include "cli/base/text.h"

#include <fmt/core.h>

namespace margin::cli {
namespace {

constexpr size_t query_length = 200;

std::string duration_in(const Row &row, const char *column) {
    return duration_text(row.number(column).value_or(0));
}

std::string heading(const Report &report) {
    const Row &status = report.status;
    const auto violations = static_cast<size_t>(status.count("violations"));
    std::string text = fmt::format(
        "{} in {}; PostgreSQL {}, pg_margin {}, mode {}\n"
        "Saved {}; spent {} on searches and {} on trials.\n"
        "The learned bound of role {} in database {} is {}.\n",
        count_text(violations, "violation"),
        count_text(static_cast<size_t>(status.count("classes")), "class", "classes"),
        report.server.postgres_version, report.server.library_version, status.text("mode"),
        duration_in(status, "time_saved_ms"), duration_in(status, "search_ms"),
        duration_in(status, "trial_ms"), report.server.role, report.server.database,
        number_text(status.number("learned_bound")));
    if (violations == 0)
        text += "Statements are checked once they reach pg_margin.min_cost or "
                "pg_margin.min_duration.\n";
    else if (violations > report.violations.size())
        text += fmt::format("The worst {} by time at stake; --limit shows more.\n",
                            report.violations.size());
    return text;
}

// Later lines are indented too, so that none can pass for a line of the report.
std::string field(std::string_view label, std::string_view value) {
    std::string text;
    for (const std::string_view line : lines_of(value))
        text += fmt::format("   {:<8} {}\n", text.empty() ? label : "", line);
    return text;
}

std::string outcome_text(const Row &violation) {
    std::string text = violation.text("outcome");
    if (const std::string reason = violation.text("reason"); !reason.empty())
        text += " (" + reason + ")";
    if (const std::string state = violation.text("state"); !state.empty())
        text += ", verdict " + state;
    return text;
}

std::string trial_text(const Row &violation) {
    if (!violation.number("default_ms") || !violation.number("rival_ms"))
        return {};
    return fmt::format("default {}, rival {}", duration_in(violation, "default_ms"),
                       duration_in(violation, "rival_ms"));
}

std::string violation_text(const Row &violation, size_t rank) {
    const std::string id = violation.text("queryid");
    return fmt::format("\n{}. {} at stake in {}; {}role {}, database {}\n", rank,
                       duration_in(violation, "time_at_stake_ms"),
                       count_text(static_cast<size_t>(violation.count("calls")), "call"),
                       id.empty() ? "" : "queryid " + id + ", ", violation.text("role"),
                       violation.text("database")) +
           field("Query", id.empty() ? "(hidden: it is another role's)"
                                     : excerpt(violation.text("query"), query_length)) +
           field("Outcome", outcome_text(violation)) +
           field("Margin",
                 fmt::format("{:.3f}, bound {:.3f}", violation.number("margin").value_or(0),
                             violation.number("bound").value_or(0))) +
           field("Rival", violation.text("difference")) + field("Trials", trial_text(violation)) +
           field("Advice", violation.text("advice")) + field("Cure", violation.text("cure"));
}

} // namespace

std::string report_text(const Report &report) {
    std::string text = heading(report);
    for (size_t i = 0; i < report.violations.size(); ++i)
        text += violation_text(report.violations[i], i + 1);
    return printable(text);
}

} // namespace margin::cli
