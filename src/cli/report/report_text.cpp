#include "cli/report/report_text.h"

#include "cli/base/text.h"
#include "cli/report/answers.h"
#include "cli/report/words.h"

#include <algorithm>
#include <fmt/core.h>

namespace margin::cli {
namespace {

constexpr size_t query_length = 200;
constexpr size_t variants_shown = 3;
constexpr size_t events_shown = 5;
constexpr size_t cures_shown = 5;

std::string counted(long long count, std::string_view singular, std::string_view plural = {}) {
    return count_text(static_cast<size_t>(count), singular, plural);
}

// Later lines are indented too, so that none can pass for a line of the report.
std::string field(std::string_view label, std::string_view value) {
    std::string text;
    for (const std::string_view line : lines_of(value))
        text += fmt::format("   {:<8} {}\n", text.empty() ? label : "", line);
    return text;
}

std::string indented(std::string_view lines) {
    std::string text;
    for (const std::string_view line : lines_of(lines))
        text += fmt::format("   {}\n", line);
    return text;
}

std::string step_text(const Step &step) {
    std::string text = step.action + ". " + step.why + '\n';
    for (const std::string_view line : lines_of(step.command))
        text += fmt::format("  {}\n", line);
    return text;
}

std::string answers(const Report &report) {
    const Savings &savings = report.totals.savings;
    std::string cures;
    for (size_t i = 0; i < std::min(report.cures.size(), cures_shown); ++i)
        cures += cure_words(report.cures[i]) + "\n  " + report.cures[i].command + '\n';
    if (report.cures.size() > cures_shown)
        cures +=
            fmt::format("and {} more, in pg_margin_cures\n", report.cures.size() - cures_shown);
    std::string concerns;
    for (const Concern &concern : report.concerns)
        concerns += fmt::format("{}{}. {}", concern.what,
                                concern.queryid.empty() ? "" : ": queryid " + concern.queryid,
                                step_text(concern.step));
    return "\nWhat it saved\n" +
           indented(fmt::format("{}\nThe worker took {}.", savings_words(savings),
                                duration_text(savings.worker_ms))) +
           fmt::format("\nWhat to fix next, in database {}\n", report.server.database) +
           indented(cures.empty() ? "No cure is known." : cures) + "\nWhat needs attention\n" +
           indented(concerns.empty() ? "Nothing." : concerns);
}

std::string heading(const Report &report) {
    const Status &status = report.status;
    const Totals &totals = report.totals;
    std::string text = fmt::format(
        "{} in {}; PostgreSQL {}, pg_margin {}, {}\n{}\n", counted(status.violations, "violation"),
        counted(status.classes, "class", "classes"), report.server.postgres_version,
        report.server.library_version, status.reported_at, mode_words(report));
    for (const Step &notice : report.notices)
        text += '\n' + step_text(notice);
    if (totals.statements == 0)
        return text;
    text += answers(report);
    text += fmt::format("\n{} changed, {}, {} still at stake.\n"
                        "The learned bound of role {} in database {} is {}.\n",
                        count_text(totals.changed, "plan"), counted(status.rescues, "rescue"),
                        duration_text(totals.still_at_stake_ms), report.server.role,
                        report.server.database, percent_text(status.learned_bound.value_or(0)));
    const std::string cut = cut_words(report);
    return text + (cut.empty() ? "" : cut + '\n');
}

std::string event_text(const Event &event, bool names_statement) {
    std::string text = event.at + "  " + event.name;
    if (names_statement && !event.subject.queryid.empty())
        text += ", queryid " + event.subject.queryid;
    if (!event.actor.empty())
        text += ", by " + event.actor;
    return text + (event.detail.empty() ? "" : ": " + excerpt(event.detail, query_length));
}

std::string timeline(const std::vector<Event> &events, bool names_statements) {
    std::string text;
    for (size_t i = 0; i < std::min(events.size(), events_shown); ++i)
        text += event_text(events[i], names_statements) + '\n';
    if (events.size() > events_shown)
        text += fmt::format("and {} earlier, in pg_margin_events\n", events.size() - events_shown);
    return text;
}

std::string outcome_text(const Variant &variant) {
    const auto meaning = glossary().find(variant.outcome);
    if (meaning == glossary().end())
        return variant.outcome;
    return variant.outcome + ": " + meaning->second +
           (variant.reason.empty() ? "" : " (" + variant.reason + ")");
}

std::string margin_text(const Variant &variant) {
    if (!variant.margin || !variant.bound)
        return {};
    return fmt::format("{}, against a bound of {}", percent_text(*variant.margin),
                       percent_text(*variant.bound));
}

std::string trial_text(const Variant &variant) {
    if (!variant.default_ms || !variant.rival_ms)
        return {};
    // A plan that loses may have been cut off.
    return fmt::format("default {}{}, rival {}",
                       *variant.rival_ms < *variant.default_ms ? "at least " : "",
                       duration_text(*variant.default_ms), duration_text(*variant.rival_ms));
}

std::string verdict_text(const Variant &variant) {
    if (variant.state.empty())
        return {};
    const bool is_rival = variant.verdict_difference == variant.difference;
    return fmt::format("{}: {}\n{}", variant.state, variant.state_reason,
                       is_rival ? "" : variant.verdict_difference);
}

std::string variant_text(const Variant &variant, bool is_hidden) {
    return field("Query", is_hidden ? "(hidden: it is another role's)"
                                    : excerpt(variant.query, query_length)) +
           field("Values", excerpt(variant.parameters, query_length)) +
           field("Outcome", outcome_text(variant)) + field("Margin", margin_text(variant)) +
           field("Rival", variant.difference) + field("Trials", trial_text(variant)) +
           field("Verdict", verdict_text(variant)) + field("Hint", variant.hint) +
           field("Advice", variant.advice);
}

// The first few, and the one with the most at stake, which verdicts would crowd out.
std::string variants_text(const Entry &entry) {
    const std::vector<Variant> &variants = entry.variants;
    if (variants.empty())
        return field("Query", "(no text is kept)");
    const auto worst =
        std::max_element(variants.begin(), variants.end(), [](const Variant &a, const Variant &b) {
            return a.still_at_stake_ms < b.still_at_stake_ms;
        });
    std::string text;
    size_t shown = 0;
    for (const Variant &variant : variants) {
        if (shown >= variants_shown && &variant != &*worst)
            continue;
        text += (shown++ > 0 ? "\n" : "") + variant_text(variant, entry.subject.queryid.empty());
    }
    if (shown < variants.size())
        text += field("", fmt::format("({} more: --html and --json list every variant)",
                                      variants.size() - shown));
    return text + (shown > 1 ? "\n" : "");
}

std::string entry_text(const Entry &entry, size_t rank) {
    const Subject &subject = entry.subject;
    std::string labels;
    for (const std::string &label : entry.labels)
        labels += (labels.empty() ? " [" : ", ") + label;
    std::string steps;
    for (const Step &step : entry.steps)
        steps += field(steps.empty() ? "Next" : "", step_text(step));
    return fmt::format("\n{}.{} {} at stake in {}; {}{}, database {}\n", rank,
                       labels.empty() ? "" : labels + "]", duration_text(entry.still_at_stake_ms),
                       counted(entry.calls, "call"),
                       subject.queryid.empty() ? "" : "queryid " + subject.queryid + ", ",
                       subject.role.empty() ? "every role" : "role " + subject.role,
                       subject.database) +
           variants_text(entry) + field("Runs now", entry.runs_now) +
           field("Time", savings_words(entry.savings) + "; " + counted(entry.rescues, "rescue")) +
           field("Events", timeline(entry.events, false)) + steps;
}

// Of the words that were used, but for the outcomes, which are explained in place.
std::string legend(const Report &report) {
    std::vector<std::string> words = {"at stake", "margin", "bound"};
    for (const Entry &entry : report.entries)
        for (const std::string &label : entry.labels)
            if (std::count(words.begin(), words.end(), label) == 0 &&
                std::none_of(entry.variants.begin(), entry.variants.end(),
                             [&](const Variant &variant) { return variant.outcome == label; }))
                words.push_back(label);
    std::string text = "\n";
    for (const std::string &word : words)
        text += fmt::format("{:<10} {}\n", word, glossary().at(word));
    return text;
}

} // namespace

std::string report_text(const Report &report) {
    std::string text = heading(report);
    if (!report.events.empty())
        text += '\n' + field("Latest", timeline(report.events, true));
    for (size_t i = 0; i < report.entries.size(); ++i)
        text += entry_text(report.entries[i], i + 1);
    if (!report.entries.empty())
        text += fmt::format("\nAll statements that are not listed: {}\n{}",
                            savings_words(report.totals.unlisted), legend(report));
    return printable(text);
}

} // namespace margin::cli
