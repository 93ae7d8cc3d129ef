#include "cli/report/words.h"

#include "cli/base/text.h"

#include <fmt/core.h>

namespace margin::cli {

const std::map<std::string, std::string> &glossary() {
    static const std::map<std::string, std::string> meanings = {
        {"at stake", "the time run so far that a better plan would have saved, leaving out "
                     "what is already fixed; an estimate, until trials have measured it"},
        {"margin", "how far apart the two plans' estimated costs are"},
        {"bound", "the estimate's own error: a margin within it makes the choice a coin flip"},
        {"variant", "the statement with one set of constants and planner settings"},
        {"only", "there is no other plan"},
        {"clear", "the planner's plan is the cheapest by more than the bound"},
        {"tiebreak", "cost cannot choose, but the planner's plan should read far less"},
        {"measured", "cost cannot choose, and trials showed which plan is faster"},
        {"indistinguishable", "cost cannot choose, and neither could trials"},
        {"undecided", "cost cannot choose, and no trial has settled it"},
        {"lapsed", "its pinned plan can no longer be made, so the planner's runs"},
        {"harmful", "its pinned plan runs, and has lost more time than it has saved"},
        {"pinned", "an operator's plan runs in place of the planner's"},
        {"changed", "a verdict's plan runs in place of the planner's"},
        {"frozen", "an operator fixed the plan that the planner gave it, against new statistics"},
        {"waiting", "it has a pin or verdict, which acts only in resolve"},
        {"proposed", "trials found a faster plan, which does not run yet"},
        {"rejected", "an operator refused its verdicts"},
        {"suspended", "its verdict was set aside after an execution that did not finish"},
        {"withdrawn", "its verdict was taken back"},
        {"excluded", "an operator told pg_margin to leave it alone"},
        {"flipped", "the planner moved to another plan by itself"},
        {"rescued", "an execution overran, and another plan answered it"}};
    return meanings;
}

std::string mode_words(const Report &report) {
    if (!report.configuration.enabled)
        return "pg_margin.enabled is off, whatever the mode.";
    std::string text = "Mode " + report.configuration.mode.words() + ".";
    if (report.totals.set_own_mode > 0 && !report.configuration.mode.server.empty())
        text +=
            fmt::format(" {} run in resolve all the same, under a session's own setting or "
                        "an earlier configuration.",
                        count_text(report.totals.set_own_mode, "statement has", "statements have"));
    return text;
}

std::string cut_words(const Report &report) {
    const size_t listed = report.entries.size();
    const size_t selected = report.only_changed ? report.totals.changed : report.totals.statements;
    std::string text;
    if (report.only_changed)
        text = fmt::format("Only changed plans are listed (--changed): {} of {}.", selected,
                           count_text(report.totals.statements, "statement"));
    if (listed < selected)
        text += fmt::format("{}This report is cut to the first {} of {}; --limit shows more.",
                            text.empty() ? "" : " ", listed, count_text(selected, "statement"));
    return text;
}

} // namespace margin::cli
