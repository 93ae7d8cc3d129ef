#include "server.h"

#include <gtest/gtest.h>

namespace margin::test {
namespace {

// Two ways to join orders with their items, in the order of time.
Tree lazy_join() {
    return nested_loop(index_scan(kOrders, "by_time", 100'000), index_scan(kItems, "by_order"))
        .with(&MarginNode::first_match);
}

Tree eager_join(double child_rows) {
    const Tree child = over(MARGIN_HASH_AGGREGATE, index_scan(kItems, "by_label", child_rows));
    return sort(nested_loop(child, index_scan(kOrders, "orders_pkey"))).rows(100'000);
}

// The rows that the first plan is charged for, beside the second as its rival.
double charged_rows(const Tree &plan, const Tree &rival) {
    Server server({{100, 1, plan}, {200, 1, rival}});
    server.settings.mode = MARGIN_OBSERVE;
    const Checked checked = server.check();
    EXPECT_EQ(checked.result.candidates, 2);
    return checked.candidate(0).penalty_unit / server.settings.cpu_tuple_cost;
}

template <typename Above> double charged_rows_under(const Above &above, double child_rows = 5000) {
    return charged_rows(above(eager_join(child_rows)), above(lazy_join()));
}

Tree newest_50(const Tree &input) {
    return limit(50, input);
}

Tree lazy_on_a_join() {
    return newest_50(nested_loop(lazy_join(), index_scan(kCustomers, "customers_pkey")));
}

// At an eager_penalty of 3, the eager plan is charged 150.
Server eager_against_lazy(double eager_cost, double lazy_cost, double eager_ms = 1,
                          double lazy_ms = 1) {
    Server server({{eager_cost, eager_ms, newest_50(eager_join(5000))},
                   {lazy_cost, lazy_ms, newest_50(lazy_join())}});
    server.settings.eager_penalty = 3;
    server.settings.io_error_bound = 1;
    return server;
}

constexpr size_t kEager = 0;
constexpr size_t kLazy = 1;

TEST(EagerPenalty, StartsAboveEagerMinRows) {
    EXPECT_EQ(charged_rows_under(newest_50, 255), 0);
    EXPECT_EQ(charged_rows_under(newest_50, 256), 0);
    EXPECT_DOUBLE_EQ(charged_rows_under(newest_50, 257), 257);
}

TEST(EagerPenalty, IsThePenaltyTimesCpuTupleCostTimesRows) {
    Server server = eager_against_lazy(100, 200);
    server.settings.mode = MARGIN_OBSERVE;
    const MarginFinding finding = server.check().result.variant.finding;
    EXPECT_FLOAT_EQ(finding.penalty, 3 * 0.01 * 5000);
    EXPECT_EQ(finding.rival_penalty, 0);
    EXPECT_EQ(finding.cost, 100) << "the penalty is shown apart from the cost";
    EXPECT_DOUBLE_EQ(finding.margin, 50.0 / 250);
}

TEST(EagerPenalty, NeedsALimit) {
    EXPECT_EQ(charged_rows(eager_join(5000), lazy_join()), 0);
    EXPECT_EQ(charged_rows_under([](const Tree &join) { return limit(-1, join, 10); }), 0);
}

TEST(EagerPenalty, SparesAnAggregateUnderTheLimit) {
    for (const MarginNodeKind kind : {MARGIN_PLAIN_AGGREGATE, MARGIN_HASH_AGGREGATE})
        EXPECT_EQ(charged_rows_under([&](const Tree &join) { return limit(5, over(kind, join)); }),
                  0);
}

TEST(EagerPenalty, SparesAHugeOffsetButNotASecondPage) {
    EXPECT_EQ(charged_rows_under([](const Tree &join) { return limit(50, join, 99'000); }), 0);
    EXPECT_DOUBLE_EQ(charged_rows_under([](const Tree &join) { return limit(50, join, 100); }),
                     5000);
}

TEST(EagerPenalty, SparesALimitThatNoTableCouldFill) {
    EXPECT_EQ(charged_rows_under([](const Tree &join) { return limit(1e9, join); }), 0);
}

TEST(EagerPenalty, SparesAStatementWhoseEveryPlanMustSort) {
    EXPECT_EQ(charged_rows(newest_50(eager_join(5000)), newest_50(sort(lazy_join()))), 0);
}

TEST(EagerPenalty, AppliesUnderAParameterLimit) {
    EXPECT_DOUBLE_EQ(charged_rows_under([](const Tree &join) { return limit(0, join); }), 5000);
}

TEST(EagerPenalty, AppliesThoughTheEstimateSaysThatTheLimitStaysUnfilled) {
    EXPECT_DOUBLE_EQ(charged_rows_under([](const Tree &join) { return limit(50, join.rows(3)); }),
                     5000);
}

TEST(EagerPenalty, AppliesUnderALimitInASubqueryAndNotOutsideIt) {
    const auto in_from = [](const Tree &join) {
        return hash_join(newest_50(join), seq_scan(kCustomers));
    };
    const auto in_subplan = [](const Tree &join) {
        return seq_scan(kCustomers).with(MARGIN_SUBPLAN_ONCE, newest_50(join));
    };
    EXPECT_DOUBLE_EQ(charged_rows_under(in_from), 5000);
    EXPECT_DOUBLE_EQ(charged_rows_under(in_subplan), 5000);
}

TEST(EagerPenalty, AddsUpTheLargeHashedChildren) {
    const Tree lazy = lazy_on_a_join();
    const auto hashing = [](double items, double customers) {
        const Tree walk = index_scan(kOrders, "by_time", 100'000);
        return newest_50(hash_join(hash_join(walk, seq_scan(kItems).rows(items)),
                                   seq_scan(kCustomers).rows(customers)));
    };
    EXPECT_DOUBLE_EQ(charged_rows(hashing(1000, 300), lazy), 1300);
    EXPECT_DOUBLE_EQ(charged_rows(hashing(1000, 200), lazy), 1000);
}

TEST(EagerPenalty, TakesAPartitionedChildAsAWhole) {
    const Tree child = append(std::vector(3, seq_scan(kItems).rows(100)));
    const Tree eager = hash_join(index_scan(kOrders, "by_time", 100'000), child);
    EXPECT_DOUBLE_EQ(charged_rows(newest_50(eager), newest_50(lazy_join())), 300);
}

// The items of one customer: a child that is a join, and fans out from one row.
Tree eager_on_a_join(double child_rows) {
    const Tree child = nested_loop(index_scan(kCustomers, "customers_pkey"),
                                   index_scan(kItems, "by_customer", child_rows))
                           .rows(child_rows);
    const Tree join = nested_loop(over(MARGIN_HASH_AGGREGATE, child), index_scan(kOrders, "pkey"));
    return newest_50(sort(join).rows(100'000));
}

TEST(EagerPenalty, ChargesAChildThatIsAJoin) {
    EXPECT_EQ(charged_rows(eager_on_a_join(256), lazy_on_a_join()), 0);
    EXPECT_DOUBLE_EQ(charged_rows(eager_on_a_join(257), lazy_on_a_join()), 257);
}

TEST(EagerPenalty, UsesTheSizeThatAJoinShowed) {
    Tree eager = eager_on_a_join(10);
    Server server({{100, 1, eager}, {200, 1, lazy_on_a_join()}});
    server.settings.mode = MARGIN_OBSERVE;
    server.settings.eager_penalty = 3;
    server.call();
    EXPECT_EQ(server.variant().finding.penalty, 0);

    for (MarginNode &node : eager.nodes) {
        node.loops = node.relation == kOrders.relation ? 9000 : 1;
        node.actual_rows = node.relation == kCustomers.relation ? 1 : 9000;
    }
    margin_mark_exhausted(eager.nodes.data(), static_cast<int>(eager.nodes.size()), true);
    const MarginPlan view = eager.view();
    margin_record_sizes(&server.variant(), &view);

    EXPECT_EQ(server.call(10).checks, 1);
    EXPECT_FLOAT_EQ(server.variant().finding.penalty, 3 * 0.01 * 9000);
}

TEST(EagerPenalty, UsesTheSizeThatAnExecutionShowed) {
    Server server({{100, 1, newest_50(eager_join(10))}, {200, 1, newest_50(lazy_join())}});
    server.settings.mode = MARGIN_OBSERVE;
    server.settings.eager_penalty = 3;
    server.call();
    EXPECT_EQ(server.variant().finding.outcome, MARGIN_CLEAR);
    ASSERT_TRUE(server.variant().wants_sizes);

    Tree counted = server.plans[kEager].tree;
    for (MarginNode &node : counted.nodes) {
        node.loops = node.relation == kOrders.relation ? 9000 : 1;
        node.actual_rows = node.kind == MARGIN_LIMIT ? 50 : 9000;
    }
    margin_mark_exhausted(counted.nodes.data(), static_cast<int>(counted.nodes.size()), true);
    const MarginPlan view = counted.view();
    margin_record_sizes(&server.variant(), &view);

    EXPECT_EQ(server.call(10).checks, 1);
    EXPECT_FLOAT_EQ(server.variant().finding.penalty, 3 * 0.01 * 9000);
    EXPECT_FALSE(server.variant().wants_sizes);
}

TEST(EagerPenalty, RecordsAJoinsSizeUnderTheRelationsThatItIsLookedUpBy) {
    Random random(5);
    const Tree subplan = nested_loop(seq_scan({8, 10, 1}), seq_scan({16, 10, 1}));
    for (int round = 0; round < 100; round++) {
        const Tree inner = random.join_tree().with(MARGIN_SUBPLAN_PER_ROW, subplan);
        Tree tree = hash_join(inner, seq_scan({32, 10, 1})).with(MARGIN_SUBPLAN_ONCE, subplan);
        const Plan plan = tree.plan();
        for (size_t i = 0; i < tree.nodes.size(); i++) {
            if (!plan.nodes()[i].is_join())
                continue;
            Tree counted = tree;
            counted.nodes[i].loops = 1;
            counted.nodes[i].exhausted = true;
            const MarginPlan view = counted.view();
            MarginVariant variant{};
            margin_record_sizes(&variant, &view);
            ASSERT_EQ(variant.sizes[0].relation, plan.nodes()[i].below) << "round " << round;
        }
    }
}

TEST(EagerPenalty, NeverByItselfMakesAnOutcomeClear) {
    Random random(4);
    for (int round = 0; round < 300; round++) {
        Server server = eager_against_lazy(100, random.between(80, 120));
        server.settings.mode = MARGIN_OBSERVE;
        server.settings.eager_penalty = 0;
        const bool was_clear = server.check().outcome() == MARGIN_CLEAR;
        server.settings.eager_penalty = random.magnitude(0.01, 300);
        ASSERT_TRUE(was_clear || server.check().outcome() != MARGIN_CLEAR) << "round " << round;
    }
}

TEST(EagerPenalty, NominatesALazyPlanAndATrialHasTheLastWord) {
    EXPECT_EQ(eager_against_lazy(100, 200, 20, 1).check().chosen(), kLazy);

    const Checked eager_is_right = eager_against_lazy(100, 200, 1, 20).check();
    EXPECT_EQ(eager_is_right.outcome(), MARGIN_MEASURED);
    EXPECT_EQ(eager_is_right.chosen(), kEager);
}

TEST(EagerPenalty, LetsAnEagerRivalWinItsTrial) {
    EXPECT_EQ(eager_against_lazy(102, 100, 1, 20).check().chosen(), kEager);
}

TEST(EagerPenalty, DecidesWithoutATrialOnlyInResolveAndOnceSet) {
    Server server = eager_against_lazy(100, 103);
    server.settings.trial_budget_ms = 0;
    EXPECT_EQ(server.call().plan, kLazy);
    EXPECT_EQ(server.state(), MARGIN_PREFERRED);
    EXPECT_EQ(server.variant().finding.outcome, MARGIN_UNDECIDED);

    server.settings.mode = MARGIN_OBSERVE;
    EXPECT_EQ(server.call().plan, kEager);

    server.settings.mode = MARGIN_RESOLVE;
    server.settings.eager_penalty = 0;
    EXPECT_EQ(server.call().plan, kEager);
}

} // namespace
} // namespace margin::test
