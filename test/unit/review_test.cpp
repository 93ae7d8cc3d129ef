// What an operator is shown: the audit, plans in words and as hints, and advice.
#include "core/plan/advice.h"
#include "core/plan/words.h"
#include "core/race/audit.h"
#include "server.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace margin::test {
namespace {

// ---- The audit ----

// Plans at rising costs that took these times. A negative one is a run cut off at that time.
double correlation(const std::vector<double> &times) {
    std::vector<Work> plans;
    plans.reserve(times.size());
    for (const double ms : times)
        plans.push_back({static_cast<double>(plans.size()), std::abs(ms), ms < 0});
    return spearman(plans);
}

// The textbook's: Pearson's correlation of the midranks.
double midrank_correlation(const std::vector<Work> &plans) {
    const auto centred_rank = [&](const Work &plan, double Work::*figure) {
        double rank = 0.5;
        for (const Work &other : plans)
            rank += other.*figure < plan.*figure ? 1 : other.*figure == plan.*figure ? 0.5 : 0;
        return rank - static_cast<double>(plans.size() + 1) / 2;
    };
    double both = 0;
    double costs = 0;
    double amounts = 0;
    for (const Work &plan : plans) {
        const double cost = centred_rank(plan, &Work::cost);
        const double amount = centred_rank(plan, &Work::amount);
        both += cost * amount;
        costs += cost * cost;
        amounts += amount * amount;
    }
    return both / std::sqrt(costs * amounts);
}

TEST(Spearman, DependsOnlyOnOrder) {
    EXPECT_DOUBLE_EQ(correlation({1, 2, 1000, 1001}), 1);
    EXPECT_DOUBLE_EQ(correlation({1001, 1000, 2, 1}), -1);
    EXPECT_DOUBLE_EQ(correlation({1, 3, 2, 4}), 0.8);
}

TEST(Spearman, IsUnknownWithTooFewPlansOrNoOrder) {
    EXPECT_TRUE(std::isnan(correlation({1, 2})));
    EXPECT_TRUE(std::isnan(correlation({5, 5, 5})));
    EXPECT_TRUE(std::isnan(correlation({-1, -2, -3})));
}

TEST(Spearman, GivesTiesTheirMidrank) {
    Random random(18);
    const auto one_of_few = [&random] { return static_cast<double>(random.below(4)); };
    for (int round = 0; round < 300; round++) {
        std::vector<Work> plans{{0, 1, false}, {1, 0, false}};
        for (size_t more = 1 + random.below(10); more > 0; more--)
            plans.push_back({one_of_few(), one_of_few(), false});
        ASSERT_NEAR(spearman(plans), midrank_correlation(plans), 1e-12) << "round " << round;
    }
}

TEST(Spearman, ClaimsNoOrderThatACutOffHides) {
    EXPECT_DOUBLE_EQ(correlation({1, 2, -50, -90}), correlation({1, 2, -90, -50}));
    EXPECT_DOUBLE_EQ(correlation({1, 2, -50, -90}), correlation({1, 2, 70, 70}));
    EXPECT_DOUBLE_EQ(correlation({1, 2, -2}), 1) << "cut off at 2 is slower than done at 2";
    EXPECT_GT(correlation({10, 20, 30, -1}), 0) << "cut off early is not fast";
}

TEST(CheckAudit, RunsEveryCandidateAndScoresTheChoice) {
    Server server({{100, 20}, {500, 10}, {900, 5}});
    server.plans[0].buffers = 10;
    server.plans[1].buffers = 20;
    server.plans[2].buffers = 40;

    const MarginAudit stock = server.check(MARGIN_MEASURE).audit;
    EXPECT_EQ(stock.plans, 3);
    EXPECT_EQ(stock.cut_off, 0);
    EXPECT_DOUBLE_EQ(stock.time.spearman, -1);
    EXPECT_DOUBLE_EQ(stock.time.within_optimal, 4);
    EXPECT_DOUBLE_EQ(stock.time.within_baseline, 1);
    EXPECT_DOUBLE_EQ(stock.buffers.spearman, 1);
    EXPECT_DOUBLE_EQ(stock.buffers.within_optimal, 1);

    const MarginAudit compared = server.check(MARGIN_COMPARE).audit;
    EXPECT_DOUBLE_EQ(compared.time.within_optimal, 1);
    EXPECT_DOUBLE_EQ(compared.time.within_baseline, 0.25);
}

TEST(CheckAudit, DoesNotHoldAColdCacheAgainstTheFirstPlan) {
    Server server({{100, 10}, {500, 20}, {900, 30}});
    server.cold_ms = 200;
    EXPECT_DOUBLE_EQ(server.check(MARGIN_MEASURE).audit.time.within_optimal, 1);
}

TEST(CheckAudit, IsNotStarvedByOneEndlessPlan) {
    Server server({{100, 10}, {200, 1e9}, {300, 5}, {400, 1}});
    server.settings.trial_budget_ms = 500;
    server.plans[3].fails = true;
    const Checked checked = server.check(MARGIN_MEASURE);
    EXPECT_EQ(checked.audit.cut_off, 1);
    EXPECT_TRUE(checked.candidate(1).cut_off);
    EXPECT_LT(checked.candidate(3).ms, 0) << "a failure has no time";
    EXPECT_DOUBLE_EQ(checked.audit.time.within_optimal, 2);
}

TEST(CheckAudit, KnowsNothingWithoutABudget) {
    Server server({{100, 10}, {200, 20}, {300, 30}});
    server.settings.trial_budget_ms = 0;
    const MarginScore score = server.check(MARGIN_MEASURE).audit.time;
    EXPECT_TRUE(std::isnan(score.spearman));
    EXPECT_TRUE(std::isnan(score.within_optimal));
    EXPECT_TRUE(std::isnan(score.within_baseline));
}

// ---- Words and hints ----

std::string in_words(const Tree &rival, const Tree &planners) {
    return difference(rival.plan(), planners.plan(), {kAliases.begin(), kAliases.end()});
}

std::string as_hint(const Tree &tree, const Aliases &aliases = {"orders", "customers", "items"}) {
    return hint(tree.plan(), aliases);
}

TEST(PlanWords, NameTheScanThatChanged) {
    const Tree pkey = index_scan(kOrders, "orders_pkey");
    EXPECT_EQ(in_words(pkey, index_scan(kOrders, "orders_customer_idx")),
              "index orders_pkey instead of orders_customer_idx");
    EXPECT_EQ(in_words(pkey, seq_scan(kOrders)),
              "index orders_pkey instead of sequential scan of orders");
    EXPECT_EQ(in_words(seq_scan(kOrders), pkey),
              "sequential scan of orders instead of index orders_pkey");
    EXPECT_EQ(in_words(bitmap_scan(kOrders, "orders_pkey", 1), pkey),
              "bitmap scan of orders_pkey instead of index orders_pkey");
}

TEST(PlanWords, NameTheJoinMethodOrderAndSort) {
    const Tree orders = seq_scan(kOrders);
    const Tree items = seq_scan(kItems);
    EXPECT_EQ(in_words(nested_loop(orders, items), hash_join(orders, items)),
              "nested loop instead of hash join for orders, items");
    EXPECT_EQ(in_words(hash_join(items, orders), hash_join(orders, items)),
              "join order (items orders) instead of (orders items)");
    EXPECT_EQ(in_words(orders, sort(orders)), "no sort");
}

TEST(PlanWords, SayOnceWhatEveryPartitionRepeats) {
    EXPECT_EQ(in_words(append(std::vector(50, index_scan(kOrders, "by_time"))),
                       append(std::vector(50, index_scan(kOrders, "by_status")))),
              "index by_time instead of by_status");
}

TEST(PlanWords, AreAFewPhrasesForAnyTwoPlans) {
    Random random(19);
    for (int round = 0; round < 300; round++) {
        const Tree rival = random.join_tree();
        const std::string words = in_words(rival, random.join_tree());
        ASSERT_FALSE(words.empty());
        ASSERT_LT(std::count(words.begin(), words.end(), ';'), 5) << words;
    }
}

TEST(PlanWords, AreLeftOutForThePlannersOwnPlan) {
    Server server({{100, 1, seq_scan(kOrders)}, {200, 1, index_scan(kOrders, "orders_pkey")}});
    const Checked checked = server.check();
    EXPECT_EQ(checked.differences.at(0), "");
    EXPECT_EQ(checked.differences.at(1), "index orders_pkey instead of sequential scan of orders");
}

TEST(PlanHint, FixesTheOrderMethodsAndScans) {
    const Tree pair = nested_loop(seq_scan(kCustomers), index_scan(kOrders, "by_customer"));
    EXPECT_EQ(as_hint(limit(5, hash_join(pair, bitmap_scan(kItems, "by_label", 10)))),
              "/*+ Leading(((customers orders) items)) HashJoin(orders customers items) "
              "NestLoop(orders customers) IndexScan(orders by_customer) SeqScan(customers) "
              "BitmapScan(items by_label) */");
}

TEST(PlanHint, QuotesNamesAsSqlDoes) {
    EXPECT_EQ(as_hint(index_scan(kOrders, "Pkey"), {"my \"orders\""}),
              "/*+ IndexScan(\"my \"\"orders\"\"\" \"Pkey\") */");
}

TEST(PlanHint, IsEmptyWhereANameWouldBreakTheComment) {
    EXPECT_EQ(as_hint(seq_scan(kOrders), {"a*/b"}), "");
    EXPECT_EQ(as_hint(index_scan(kOrders, "a/*b")), "");
}

TEST(PlanHint, NamesTheIndexOfUnlikePartitions) {
    EXPECT_EQ(as_hint(append({seq_scan(kOrders), index_scan(kOrders, "by_time")})),
              "/*+ IndexScan(orders by_time) */");
}

// ---- Advice ----

Tree counted(const Tree &scan, double rows, double removed = 0, double loops = 1) {
    return scan.with(&MarginNode::loops, loops)
        .with(&MarginNode::actual_rows, rows)
        .with(&MarginNode::removed_rows, removed);
}

Tree read_whole(const Table &table, double estimate, double rows, double loops = 1) {
    return counted(seq_scan(table).rows(estimate), rows, 0, loops).with(&MarginNode::exhausted);
}

TEST(Surprises, AreScansFarFromTheirEstimateEitherWay) {
    EXPECT_EQ(surprises(read_whole(kOrders, 100, 100'000).plan()).size(), 1U);
    EXPECT_EQ(surprises(read_whole(kOrders, 100'000, 0).plan()).size(), 1U);
    EXPECT_TRUE(surprises(read_whole(kOrders, 1000, 1500).plan()).empty());
    EXPECT_TRUE(surprises(read_whole(kOrders, 1, 8).plan()).empty()) << "too few rows to matter";
}

TEST(Surprises, AreJudgedPerLoopAndOnlyOnWhatWasRead) {
    EXPECT_TRUE(surprises(read_whole(kOrders, 100, 100'000, 1000).plan()).empty());
    EXPECT_TRUE(surprises(read_whole(kOrders, 100'000, 0, 0).plan()).empty());
    EXPECT_TRUE(surprises(counted(seq_scan(kOrders), 10).plan()).empty());
}

TEST(Surprises, IncludeALimitWalkThatMatchesLate) {
    const Tree walk = index_scan(kOrders, "by_time", kOrders.rows).rows(100'000);
    EXPECT_TRUE(surprises(limit(10, counted(walk, 10, 90)).plan()).empty());

    const auto late = surprises(limit(10, counted(walk, 10, 900'000)).plan());
    ASSERT_EQ(late.size(), 1U);
    EXPECT_TRUE(late[0].late_match);
    EXPECT_NEAR(late[0].expected_rows, 100, 1);
}

TEST(Surprises, IncludeAnIndexConditionThatAFilterHides) {
    const auto found = surprises(counted(index_scan(kOrders, "by_status", 1), 1, 50'000).plan());
    ASSERT_EQ(found.size(), 1U);
    EXPECT_FALSE(found[0].late_match);
}

TEST(Surprises, ComeWorstFirstAndFitTheirArray) {
    const Tree join = hash_join(read_whole(kOrders, 100, 10'000), read_whole(kItems, 1, 10'000));
    const MarginPlan view = join.view();
    MarginSurprise worst{};
    ASSERT_EQ(margin_find_surprises(&view, &worst, 1), 1);
    EXPECT_EQ(join.nodes.at(worst.node).relation, kItems.relation);
}

using Facts = MarginStatisticsFacts;

constexpr MarginSurprise kUnderestimate{0, false, 10, 10'000};
constexpr Facts kFresh = [] {
    Facts facts{};
    facts.analyzed = true;
    facts.filtered_columns = 1;
    return facts;
}();

unsigned causes(const Facts &facts, const MarginSurprise &surprise = kUnderestimate) {
    return margin_causes(&surprise, &facts);
}

template <typename Fact> Facts but(Facts facts, Fact Facts::*fact, Fact value) {
    facts.*fact = value;
    return facts;
}

TEST(Causes, AreNoneWhenTheStatisticsGiveNoClue) {
    EXPECT_EQ(causes(kFresh), 0U);
}

TEST(Causes, IncludeStatisticsThatAreAbsentOrOutgrown) {
    EXPECT_EQ(causes(but(kFresh, &Facts::analyzed, false)), MARGIN_STALE_STATISTICS);
    EXPECT_EQ(causes(but(kFresh, &Facts::page_growth, 0.5)), MARGIN_STALE_STATISTICS);
    EXPECT_EQ(causes(but(kFresh, &Facts::rewritten_rows, 0.5)), MARGIN_STALE_STATISTICS);
}

TEST(Causes, IncludeAMissingValueOnlyWhereThereAreStatistics) {
    const Facts missing = but(kFresh, &Facts::has_missing_value, true);
    EXPECT_EQ(causes(missing), MARGIN_MISSING_VALUE);
    EXPECT_EQ(causes(but(missing, &Facts::analyzed, false)), MARGIN_STALE_STATISTICS);
}

TEST(Causes, LeaveOutAMissingValueWhoseGuessCoversTheRows) {
    const Facts missing = but(kFresh, &Facts::has_missing_value, true);
    EXPECT_EQ(causes(but(missing, &Facts::assumed_rows, 50'000.0)), 0U);
}

TEST(Causes, IncludeCorrelationOnlyWhereCreateStatisticsIsTheNextStep) {
    const Facts two_columns = but(kFresh, &Facts::filtered_columns, 2);
    EXPECT_EQ(causes(two_columns), MARGIN_CORRELATED_COLUMNS);
    EXPECT_EQ(causes(but(two_columns, &Facts::has_extended_statistics, true)), 0U);
    EXPECT_EQ(causes(but(two_columns, &Facts::page_growth, 0.5)), MARGIN_STALE_STATISTICS);
}

TEST(Causes, IncludeALateMatch) {
    EXPECT_EQ(causes(kFresh, {0, true, 100, 900'000}), MARGIN_LATE_MATCH);
}

} // namespace
} // namespace margin::test
