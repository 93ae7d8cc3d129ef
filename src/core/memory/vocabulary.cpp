// The words that views, messages and docs use for the border's enumerations.
#include "border/vocabulary.h"
#include "border/events.h"
#include "border/records.h"

#include <array>

namespace {

struct SkipWords {
    const char *name;
    const char *text;
};

constexpr std::array kSkips{
    SkipWords{"", ""},
    SkipWords{"below_thresholds", "it is under min_cost and min_duration"},
    SkipWords{"no_user_table", "it reads no user table"},
    SkipWords{"internal", "it is part of a maintenance command"},
    SkipWords{"excluded", "it has been excluded"},
    SkipWords{"foreign_table", "it reads a foreign table"},
    SkipWords{"where_current_of", "it uses WHERE CURRENT OF"},
    SkipWords{"statement_too_large", "it is too large"},
    SkipWords{"too_many_relations", "it reads too many relations"},
    SkipWords{"plan_too_large", "its plan has too many nodes"},
    SkipWords{"planning_too_slow", "planning it takes too much of search_budget"},
    SkipWords{"disabled_node", "its plan has a disabled node, or costs as much as one"},
    SkipWords{"no_permission", "the role may not run it"},
    SkipWords{"busy", "another connection is trying it"},
    SkipWords{"search_failed", "it could not be planned again"},
    SkipWords{"inexact_scan", "its plan has a scan that may be approximate"},
    SkipWords{"hypothetical_index", "it was planned with a hypothetical index"},
    SkipWords{"budget_spent", "the top-level statement has spent its budgets"},
    SkipWords{"learning_share", "its class has yet to earn a check"},
    SkipWords{"locks_again", "its plan runs a locking subquery more than once"}};
static_assert(kSkips.size() == MARGIN_SKIPS);

} // namespace

const char *margin_skip_name(MarginSkip skip) {
    return kSkips[skip].name;
}

const char *margin_skip_text(MarginSkip skip) {
    return kSkips[skip].text;
}

const char *margin_hindrance_name(MarginHindrance hindrance) {
    static constexpr std::array names{"",
                                      "none_finished",
                                      "unsafe_to_try",
                                      "plan_is_fixed",
                                      "fetched_in_parts",
                                      "parallel_plan",
                                      "custom_scan",
                                      "rows_sent",
                                      "message_sent",
                                      "always_quick",
                                      "had_effect"};
    static_assert(names.size() == MARGIN_HINDRANCES);
    return names[hindrance];
}

const char *margin_hindrance_text(MarginHindrance hindrance) {
    static constexpr std::array texts{
        "",
        "no rival finished first, or none could be paid for",
        "it is not safe to try",
        "its plan is pinned, rejected, hinted or forced to be generic",
        "it was slow only after its first fetch",
        "parallel_leader_participation is off",
        "its plan has another extension's node",
        "it had sent rows",
        "it had raised a notice",
        "it had always been quick",
        "it had written or locked a row, or called a volatile function"};
    static_assert(texts.size() == MARGIN_HINDRANCES);
    return texts[hindrance];
}

const char *margin_outcome_name(MarginOutcome outcome) {
    static constexpr std::array names{
        "unchecked", "only", "clear", "tiebreak", "measured", "indistinguishable", "undecided"};
    static_assert(names.size() == MARGIN_OUTCOMES);
    return names[outcome];
}

const char *margin_obstacle_text(MarginObstacle obstacle) {
    static constexpr std::array texts{
        "",
        "observe mode runs no trials",
        "plain EXPLAIN runs no trials",
        "pg_margin.trial_budget is 0",
        "the transaction is serializable",
        "the statement was planned without a snapshot",
        "the statement is a cursor",
        "a generic plan has no parameter values to try",
        "the statement has a hint",
        "its verdicts were rejected",
        "the statement modifies data",
        "the statement locks rows",
        "the statement calls a volatile function",
        "the default plan failed in its trial",
        "further trials would cost more than they are expected to save",
        "the server's share of time for trials is spent",
        "the race did not finish within pg_margin.trial_budget",
        "the statement reads a temporary table",
        "no background worker or place in its queue is available",
        "the statement cannot be repeated outside its session",
        "it waits for the background worker",
        "the statement reads a transition table",
        "a trial would have had to wait for a lock",
        "a trial could not be stopped in time",
        "a rival returned other rows than the default plan",
        "its race goes on as pg_margin.learning_share allows",
        "no rival was clearly faster",
        "the race did not finish within pg_margin.review_budget",
        "a faster plan needs a pin, as it takes the rows in another order",
        "rows that tie cross the edge of its page",
        "its rows were not committed, so the worker cannot see them",
        "the worker gave way, as the CPUs were busy"};
    static_assert(texts.size() == MARGIN_OBSTACLES);
    return texts[obstacle];
}

const char *margin_state_name(MarginState state) {
    static constexpr std::array names{"",          "probation", "confirmed", "pinned",
                                      "held",      "preferred", "proposed",  "suspended",
                                      "withdrawn", "rejected"};
    static_assert(names.size() == MARGIN_STATES);
    return names[state];
}

const char *margin_grounds_text(MarginGrounds grounds) {
    static constexpr std::array texts{"it won a race",
                                      "it was imported",
                                      "it was running before the statistics changed",
                                      "it reads fewer estimated bytes",
                                      "it ranks first with the eager penalty",
                                      "it ran slower than the plan it replaced",
                                      "an execution was canceled or timed out",
                                      "an execution raised an error",
                                      "the caller reads only part of the result",
                                      "the schema or the data changed",
                                      "the planner now picks it unaided",
                                      "it lost a later race",
                                      "an operator said so",
                                      "it rescued an execution",
                                      "the default plan finished first",
                                      "compiling took longer than running",
                                      "an operator forced it",
                                      "an operator froze it",
                                      "it differs where no trial can vouch for it, as in the order "
                                      "of its rows, so only a pin makes it run",
                                      "the default plan had to answer in its place"};
    static_assert(texts.size() == MARGIN_GROUNDS);
    return texts[grounds];
}

const char *margin_lapse_text(MarginLapse lapse) {
    static constexpr std::array texts{
        "", "the pin has lapsed: an index that its plan needs is gone, renamed or invalid",
        "the pin has lapsed: the session's settings forbid its plan",
        "the pin has lapsed: its plan cannot be made for this schema or these constants"};
    static_assert(texts.size() == MARGIN_LAPSES);
    return texts[lapse];
}

const char *margin_event_name(MarginEventKind kind) {
    static constexpr std::array names{"flipped",  "rescued",   "lapsed",    "restored", "adopted",
                                      "held",     "suspended", "withdrawn", "pinned",   "forced",
                                      "frozen",   "released",  "rejected",  "excluded", "reset",
                                      "disabled", "enabled",   "harmful",   "cured"};
    static_assert(names.size() == MARGIN_EVENT_KINDS);
    return names[kind];
}

const char *margin_choice_reason(const MarginChoice *choice) {
    return margin_has_lapsed(choice)
               ? margin_lapse_text(static_cast<MarginLapse>(choice->lapse))
               : margin_grounds_text(static_cast<MarginGrounds>(choice->grounds));
}
