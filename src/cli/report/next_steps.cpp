#include "cli/report/next_steps.h"

#include "border/vocabulary.h"
#include "cli/report/standing.h"

#include <algorithm>
#include <array>
#include <fmt/core.h>

namespace margin::cli {
namespace {

bool cannot_be_raced(const Variant &variant) {
    constexpr std::array obstacles = {MARGIN_MODIFIES_DATA,  MARGIN_LOCKS_ROWS,
                                      MARGIN_VOLATILE,       MARGIN_TEMPORARY_TABLE,
                                      MARGIN_NOT_REPLAYABLE, MARGIN_TRANSITION_TABLE};
    return std::any_of(obstacles.begin(), obstacles.end(), [&](MarginObstacle obstacle) {
        return variant.reason == margin_obstacle_text(obstacle);
    });
}

bool is_unsettled(const Variant &variant) {
    const bool has_no_plan_ready =
        variant.standing >= Standing::rejected && variant.standing <= Standing::open;
    const bool is_tie = variant.outcome == "undecided" || variant.outcome == "tiebreak";
    if (variant.state == margin_state_name(MARGIN_PREFERRED))
        return true;
    return has_no_plan_ready && (is_tie || variant.still_at_stake_ms > 0);
}

// In another database than the report's, this is all that tells a cure that has worked.
bool is_cured(const Variant &variant) {
    return variant.state_reason == margin_grounds_text(MARGIN_PLANNER_AGREES) ||
           variant.outcome == "clear" || variant.outcome == "only";
}

class Steps {
public:
    Steps(const Entry &entry, const Report &report) : entry_(entry), report_(report) {}

    std::vector<Step> all() && {
        if (entry_.subject.queryid.empty())
            return {{"Ask its owner",
                     "The statement is another role's. Run the report as that role, or as one "
                     "with pg_read_all_stats.",
                     ""}};
        if (const Control *exclusion = find_control(entry_, "exclude")) {
            release(exclusion->subject, "It is excluded. This lets pg_margin check it again.");
            return std::move(steps_);
        }
        mend_pins();
        run_cures();
        adopt_proposal();
        settle_ties();
        keep_or_undo();
        if (steps_.empty())
            leave_as_it_is();
        return std::move(steps_);
    }

private:
    void mend_pins() {
        if (has(Standing::lapsed))
            release(entry_.subject, "The pinned plan can no longer be made. Restore what it "
                                    "needs, or release the pin so that another plan can be found.");
        if (has(Standing::harmful))
            release(entry_.subject,
                    "The pinned plan loses time, and a pin stays until it is released.");
        if (has(Standing::waiting))
            turn_on_resolve("Its pin or verdict acts only in resolve.");
    }

    void run_cures() {
        for (const Variant &variant : entry_.variants)
            if (!variant.cure.empty() && entry_.has_open_cure && !is_cured(variant))
                add({"Run the cure", "It mends the cause, so that the planner needs no help.",
                     variant.cure});
    }

    void adopt_proposal() {
        if (!has(Standing::proposed))
            return;
        if (any([](const Variant &variant) {
                return variant.state_reason == margin_grounds_text(MARGIN_AWAITS_PIN);
            })) {
            add({"Pin, if the order does not matter",
                 "A faster plan takes the rows in another order, which can bring a deadlock or "
                 "break a unique key. Only a pin makes it run.",
                 call("pg_margin_pin", entry_.subject)});
            turn_on_resolve("A pin needs it.");
            return;
        }
        turn_on_resolve("A faster plan is known. resolve gives each set of constants its own.");
        add({"Pin", "Fixes the faster plan for the constants that it won with. It acts in resolve.",
             call("pg_margin_pin", entry_.subject)});
    }

    void settle_ties() {
        const std::string review = fmt::format(
            "SELECT * FROM {}({});", function("pg_margin_review"), entry_.subject.queryid);
        const Variant *tie = nullptr;
        for (const Variant &variant : entry_.variants)
            if (is_unsettled(variant) &&
                (tie == nullptr || variant.still_at_stake_ms > tie->still_at_stake_ms))
                tie = &variant;
        if (tie == nullptr || find_control(entry_, "reject") != nullptr)
            return;
        if (cannot_be_raced(*tie)) {
            add({"Exclude",
                 fmt::format("No trial can settle it: {}. If it is fast enough, this stops its "
                             "checks and log entries.",
                             tie->reason),
                 call("pg_margin_exclude", entry_.subject)});
            return;
        }
        if (tie->reason == margin_obstacle_text(MARGIN_REVIEW_BUDGET_SPENT))
            add({"Review for longer",
                 "The last review ran out of time. A superuser can allow more.",
                 "SET pg_margin.review_budget = '5min';\n" + review});
        else if (report_.configuration.keeps_constants)
            add({"Review", "Races its plans and looks for the cause. It changes no plan.", review});
        turn_on_resolve("Lets pg_margin race the plans by itself, and run the winner.");
    }

    void keep_or_undo() {
        if (any([](const Variant &v) {
                return v.standing == Standing::changed &&
                       v.state != margin_state_name(MARGIN_PREFERRED);
            }))
            add({"Pin", "Keeps the changed plan against withdrawal, eviction and reset.",
                 call("pg_margin_pin", entry_.subject)});
        if (has(Standing::changed))
            add({"Reject",
                 "If the changed plan is not wanted: goes back to the planner's, and allows no "
                 "new verdict.",
                 call("pg_margin_reject", entry_.subject)});
        if (steps_.empty() && (has(Standing::pinned) || has(Standing::frozen)))
            add({"Nothing to do", "The plan is fixed until it is released.", ""});
        if (has(Standing::pinned) || has(Standing::frozen))
            release(entry_.subject, "Takes the pin back.");
        if (const Control *rejection = find_control(entry_, "reject"))
            release(rejection->subject, "Its verdicts are rejected. This allows them again.");
    }

    void leave_as_it_is() {
        if (any(is_unsettled))
            add({"Wait", "In advise and resolve, its plans are raced as it runs.", ""});
        else if (any([](const Variant &variant) { return !variant.query.empty(); }))
            add({"Nothing to do", "No plan is known to be faster than the one that runs.", ""});
        else
            add({"Look it up",
                 "pg_margin keeps the text only of violations and verdicts. pg_stat_statements, "
                 "where it is installed, has the same query ids.",
                 fmt::format("SELECT * FROM pg_stat_statements WHERE queryid = {};",
                             entry_.subject.queryid)});
    }

    // A role's setting in one database overrides every other, but only the login role's counts.
    void turn_on_resolve(const std::string &why) {
        if (entry_.mode == "resolve" || entry_.sets_own_mode)
            return;
        const std::string role = "ROLE " + entry_.subject.quoted_role + " IN ";
        add({"Turn on resolve", why + " This reaches new connections.",
             fmt::format("ALTER {}DATABASE {} SET pg_margin.mode = resolve;",
                         entry_.role_logs_in ? role : "", entry_.subject.quoted_database)});
    }

    void release(const Subject &subject, const std::string &why) {
        add({"Release", why, call("pg_margin_release", subject)});
    }

    // Without the role, a superuser's call would reach other roles' statements too.
    [[nodiscard]] std::string call(const std::string &name, const Subject &subject) const {
        const std::string role =
            subject.userid.empty() ? "" : ", " + subject.role_literal + "::regrole";
        return fmt::format("SELECT {}({}{});", function(name), subject.queryid, role);
    }

    [[nodiscard]] std::string function(const std::string &name) const {
        return report_.server.schema == "public" ? name : report_.server.schema + "." + name;
    }

    template <typename Test> [[nodiscard]] bool any(Test test) const {
        return std::any_of(entry_.variants.begin(), entry_.variants.end(), test);
    }

    [[nodiscard]] bool has(Standing standing) const {
        return any([&](const Variant &variant) { return variant.standing == standing; });
    }

    void add(Step step) {
        if (!step.command.empty() && !entry_.subject.database.empty() &&
            entry_.subject.dbid != report_.dbid)
            step.why += fmt::format(" Run it in database {}.", entry_.subject.database);
        if (std::none_of(steps_.begin(), steps_.end(),
                         [&](const Step &other) { return other.command == step.command; }))
            steps_.push_back(std::move(step));
    }

    const Entry &entry_;
    const Report &report_;
    std::vector<Step> steps_;
};

std::string reconfigure(const std::string &setting, const std::string &value) {
    return fmt::format("ALTER SYSTEM SET pg_margin.{} = {};\nSELECT pg_reload_conf();", setting,
                       value);
}

Step why_empty(const Report &report) {
    const Configuration &configuration = report.configuration;
    if (configuration.mode.is_everywhere("off"))
        return {"Turn on advise",
                "pg_margin.mode is off, so nothing is checked. advise changes no plan.",
                reconfigure("mode", "advise")};
    const std::string thresholds = fmt::format(
        "In a database that has the extension, a statement is checked once its cost reaches "
        "pg_margin.min_cost ({}), or after it has run for pg_margin.min_duration ({}).",
        configuration.min_cost.words(), configuration.min_duration.words());
    if (!report.decisions.empty())
        return {"Nothing to do",
                "Each statement that was checked has a plan that is clearly the cheapest. " +
                    thresholds,
                ""};
    return {"Run your application, then report again",
            "No statement has been checked yet. " + thresholds +
                " On a test server, this checks every statement at once:",
            reconfigure("min_cost", "0")};
}

} // namespace

std::vector<Step> steps_for(const Entry &entry, const Report &report) {
    return Steps(entry, report).all();
}

std::vector<Step> notices_for(const Report &report) {
    std::vector<Step> notices;
    if (!report.server.shared_store)
        notices.push_back({"Preload pg_margin",
                           "Each connection has a store of its own, so this report sees no "
                           "other's statements. Keep any libraries that are listed already, and "
                           "restart the server.",
                           "ALTER SYSTEM SET shared_preload_libraries = 'pg_margin';"});
    else if (!report.configuration.enabled)
        notices.push_back({"pg_margin is switched off",
                           "Every statement gets the planner's plan, and no pin or verdict acts. "
                           "This switches it on again:",
                           reconfigure("enabled", "on")});
    else if (report.totals.statements == 0)
        notices.push_back(why_empty(report));
    if (!report.configuration.keeps_constants)
        notices.push_back(
            {"Constants are not kept",
             "pg_margin.keep_constants is off: statements and plans have ? in "
             "their place, parameters are missing, and a review cannot repeat a statement.",
             ""});
    return notices;
}

} // namespace margin::cli
