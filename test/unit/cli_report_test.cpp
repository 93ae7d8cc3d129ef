// What the report makes of a class: its standing, what is still at stake, and the next steps.
#include "border/vocabulary.h"
#include "cli/report/entries.h"

#include <gtest/gtest.h>

namespace margin::cli {
namespace {

using Words = std::vector<std::string>;

Subject subject(const std::string &userid = "10", const std::string &queryid = "-7") {
    return {userid, "5", queryid, "shop", "sales", "shop", "'shop'", "sales"};
}

Variant variant(const std::string &outcome, const std::string &state = {}, double stake_ms = 100) {
    Variant made;
    made.query = "SELECT 1";
    made.outcome = outcome;
    made.state = state;
    made.verdict_difference = state.empty() ? "" : "index b instead of a";
    made.stake_ms = stake_ms;
    return made;
}

Report report_of(const std::string &mode, const std::vector<std::vector<Variant>> &classes) {
    Report report;
    report.server.schema = "public";
    report.server.shared_store = true;
    report.configuration.mode.server = mode;
    for (const std::vector<Variant> &variants : classes) {
        report.entries.emplace_back().subject =
            subject("10", std::to_string(report.entries.size()));
        report.entries.back().variants = variants;
    }
    return report;
}

Entry assessed(const std::string &mode, const std::vector<Variant> &variants) {
    Report report = report_of(mode, {variants});
    complete_entries(report, {});
    return report.entries.at(0);
}

Words actions_of(const Entry &entry) {
    Words actions;
    for (const Step &step : entry.steps)
        actions.push_back(step.action);
    return actions;
}

TEST(Report, FollowsPostgresOrderOfOverrides) {
    const ConfiguredSetting setting = {"server",
                                       {{"shop", "sales", "both"},
                                        {"shop", "", "role"},
                                        {"", "stock", "database"},
                                        {"", "", "all"}}};
    EXPECT_EQ(setting.value_for("shop", "sales"), "both");
    EXPECT_EQ(setting.value_for("shop", "stock"), "role");
    EXPECT_EQ(setting.value_for("clerk", "stock"), "database");
    EXPECT_EQ(setting.value_for("clerk", "sales"), "all");
}

TEST(Report, CountsAVerdictAsAChangeOnlyWhereItRuns) {
    Variant pin = variant("measured", "pinned");
    EXPECT_TRUE(assessed("resolve", {pin}).changed);
    EXPECT_FALSE(assessed("observe", {pin}).changed);
    EXPECT_EQ(assessed("observe", {pin}).still_at_stake_ms, 100);
    pin.verdict_calls = 1;
    EXPECT_TRUE(assessed("observe", {pin}).changed);
    EXPECT_EQ(assessed("observe", {pin}).still_at_stake_ms, 0);
}

TEST(Report, PutsFailingPinsFirst) {
    Variant lapsed = variant("clear", "pinned", 0);
    lapsed.state_reason = margin_lapse_text(MARGIN_INDEX_GONE);
    Variant harmful = variant("clear", "pinned", 0);
    harmful.verdict_calls = 10;
    harmful.verdict_mean_ms = 5;
    Variant noisy = harmful;
    harmful.lost_ms = 40;
    noisy.lost_ms = 2;
    Report report = report_of("resolve", {{noisy}, {variant("undecided")}, {lapsed}, {harmful}});
    complete_entries(report, {});

    Words labels;
    for (const Entry &entry : report.entries)
        labels.push_back(entry.labels.at(0));
    EXPECT_EQ(labels, (Words{"harmful", "lapsed", "undecided", "pinned"}));
    EXPECT_EQ(actions_of(report.entries[0]), Words{"Release"});
    EXPECT_EQ(actions_of(report.entries[1]), Words{"Release"});
    EXPECT_EQ(report.totals.changed, 2U);
}

TEST(Report, DoesNotCountThePlannersOwnFrozenPlanAsChanged) {
    Variant frozen = variant("", "pinned");
    frozen.state_reason = margin_grounds_text(MARGIN_FROZEN);
    frozen.verdict_difference.clear();
    const Entry entry = assessed("resolve", {frozen});
    EXPECT_EQ(entry.labels, Words{"frozen"});
    EXPECT_FALSE(entry.changed);
}

TEST(Report, LeavesNothingAtStakeUnderAPinForAnyConstants) {
    Variant pin = variant("measured", "pinned");
    pin.any_constants = true;
    const Entry entry = assessed("resolve", {variant("undecided"), pin});
    EXPECT_EQ(entry.still_at_stake_ms, 0);
    EXPECT_EQ(entry.runs_now, "The pinned plan, for any constants.");
    EXPECT_EQ(actions_of(entry), (Words{"Nothing to do", "Release"}));
}

TEST(Report, OffersACureUntilItHasWorked) {
    Variant verdict = variant("measured", "confirmed");
    verdict.cure = "ANALYZE t;";
    EXPECT_EQ(assessed("resolve", {verdict, verdict}).steps.at(0).command, "ANALYZE t;");
    EXPECT_EQ(actions_of(assessed("resolve", {verdict, verdict})),
              (Words{"Run the cure", "Pin", "Reject"}));
    verdict.state = "withdrawn";
    verdict.state_reason = margin_grounds_text(MARGIN_PLANNER_AGREES);
    verdict.stake_ms = 0;
    EXPECT_EQ(actions_of(assessed("resolve", {verdict})), Words{"Nothing to do"});
}

TEST(Report, OffersNoReviewThatCannotWork) {
    Variant tie = variant("undecided");
    tie.reason = margin_obstacle_text(MARGIN_TEMPORARY_TABLE);
    EXPECT_EQ(actions_of(assessed("observe", {tie})), Words{"Exclude"});
}

TEST(Report, SetsTheModeOfTheDatabaseForARoleThatCannotLogIn) {
    Report report = report_of("observe", {{variant("undecided")}});
    report.entries[0].role_logs_in = false;
    complete_entries(report, {});
    EXPECT_EQ(report.entries[0].steps.back().command,
              "ALTER DATABASE sales SET pg_margin.mode = resolve;");
}

TEST(Report, GivesAnEventToItsOwnRoleOrToAnEntryOfItsOwn) {
    Report report = report_of("resolve", {{variant("undecided")}, {variant("clear")}});
    const Subject own = report.entries[0].subject;
    for (const Subject &of :
         {own, subject("", own.queryid), subject("11", own.queryid), subject("10", "")}) {
        report.events.emplace_back().subject = of;
        report.events.back().name = "rescued";
    }
    complete_entries(report, {});
    ASSERT_EQ(report.entries.size(), 2U);
    EXPECT_EQ(report.entries[0].events.size(), 2U);
    EXPECT_EQ(report.entries[1].subject.userid, "11");
    EXPECT_EQ(report.entries[1].labels, Words{"rescued"});
    EXPECT_EQ(actions_of(report.entries[1]), Words{"Look it up"});
}

} // namespace
} // namespace margin::cli
