#include "plans.h"

#include <gtest/gtest.h>

#include "core/plan/outline.h"

#include "border/plan.h"
#include <algorithm>
#include <set>

namespace margin::test {
namespace {

uint32_t shape(const Tree &tree) {
    const MarginPlan view = tree.view();
    return margin_plan_shape(&view);
}

bool decides(const Tree &tree, const MarginRule &rule) {
    const auto decisions = tree.plan().decisions();
    return std::any_of(decisions.begin(), decisions.end(),
                       [&](const MarginRule &other) { return same_rule(rule, other); });
}

// One letter for each node, in preorder: x if it was read to its end.
std::string exhausted(Tree tree, bool finished = true) {
    margin_mark_exhausted(tree.nodes.data(), static_cast<int>(tree.nodes.size()), finished);
    std::string marks;
    for (const MarginNode &node : tree.nodes)
        marks += node.exhausted ? 'x' : '-';
    return marks;
}

Tree returned(const Tree &tree, double rows) {
    return tree.with(&MarginNode::loops, 1).with(&MarginNode::actual_rows, rows);
}

TEST(PlanShape, KeyLookupsAreOnePlanExceptInAJoin) {
    const Tree plain = index_scan(kOrders, "orders_pkey").with(&MarginNode::lookup);
    const Tree index_only = index_only_scan(kOrders, "orders_pkey").with(&MarginNode::lookup);
    EXPECT_EQ(shape(plain), shape(index_only));
    EXPECT_NE(shape(nested_loop(seq_scan(kItems), plain)),
              shape(nested_loop(seq_scan(kItems), index_only)));
}

TEST(PlanShape, IgnoresEstimates) {
    Random random(1);
    for (int round = 0; round < 200; round++) {
        Tree tree = random.join_tree();
        const uint32_t before = shape(tree);
        for (MarginNode &node : tree.nodes)
            node.rows = node.width = node.table_pages = node.workers = random.magnitude(1, 1e6);
        const MarginPlan dearer = tree.view(1e9);
        ASSERT_EQ(margin_plan_shape(&dearer), before) << "round " << round;
    }
}

TEST(PlanShape, TellsEachDecisionApart) {
    const Tree orders = index_scan(kOrders, "orders_pkey");
    const Tree customers = seq_scan(kCustomers);
    const std::vector<Tree> plans{
        orders,
        orders.with(&MarginNode::backward),
        orders.with(&MarginNode::parallel),
        orders.with(MARGIN_SUBPLAN_ONCE, customers),
        orders.with(MARGIN_SUBPLAN_PER_ROW, customers),
        index_scan(kOrders, "orders_customer_idx"),
        index_only_scan(kOrders, "orders_pkey"),
        bitmap_scan(kOrders, "orders_pkey", 1),
        seq_scan(kOrders),
        customers,
        sort(orders),
        nested_loop(orders, customers),
        nested_loop(orders, customers).with(&MarginNode::first_match),
        nested_loop(customers, orders),
        merge_join(orders, customers),
        merge_join(sort(orders), customers),
        merge_join(orders, sort(customers)),
        hash_join(orders, customers),
    };
    std::set<uint32_t> shapes{0}; // which stands for failure
    for (size_t i = 0; i < plans.size(); i++)
        EXPECT_TRUE(shapes.insert(shape(plans[i])).second) << "plan " << i;
}

TEST(PlanShape, CountsLikePartitionsOnce) {
    const Tree indexed = index_scan(kOrders, "orders_pkey");
    const Tree whole = seq_scan(kOrders);
    EXPECT_EQ(shape(append({indexed, indexed})), shape(append({indexed, indexed, indexed})));
    EXPECT_EQ(shape(append({indexed, whole})), shape(append({whole, indexed, indexed})));
    EXPECT_NE(shape(append({indexed, indexed})), shape(append({indexed, whole})));
}

TEST(PlanShape, SeesOneChangedBranchOfALongUnion) {
    std::vector<Tree> branches;
    for (unsigned i = 0; i < 40; i++)
        branches.push_back(seq_scan({1ULL << i, 1000, 10}));
    for (unsigned i = 0; i < branches.size(); i++) {
        std::vector<Tree> changed = branches;
        changed[i] = index_scan({1ULL << i, 1000, 10}, "pkey");
        EXPECT_NE(shape(append(changed)), shape(append(branches))) << "branch " << i;
    }
}

TEST(PlanDecisions, CoverScansIndexesMethodsAndOrder) {
    const Tree pair = nested_loop(seq_scan(kCustomers), index_scan(kOrders, "orders_customer_idx"));
    const Tree tree = hash_join(bitmap_scan(kItems, "items_idx", 100), pair);
    EXPECT_TRUE(decides(tree, {2, 0, MARGIN_FORBID_SEQ_SCAN}));
    EXPECT_TRUE(decides(tree, {1, index_id("orders_customer_idx"), MARGIN_FORBID_INDEX}));
    EXPECT_TRUE(decides(tree, {1, 0, MARGIN_FORBID_INDEX_SCAN}));
    EXPECT_TRUE(decides(tree, {4, index_id("items_idx"), MARGIN_FORBID_INDEX}));
    EXPECT_TRUE(decides(tree, {4, 0, MARGIN_FORBID_BITMAP_SCAN}));
    EXPECT_TRUE(decides(tree, {3, 0, MARGIN_FORBID_NESTED_LOOP}));
    EXPECT_TRUE(decides(tree, {3, 0, MARGIN_FORBID_JOIN}));
    EXPECT_TRUE(decides(tree, {3, 2, MARGIN_FORBID_OUTER_SIDE}));
    EXPECT_TRUE(decides(tree, {7, 0, MARGIN_FORBID_HASH_JOIN}));
    EXPECT_FALSE(decides(tree, {7, 0, MARGIN_FORBID_JOIN})) << "no plan can do without it";
}

TEST(PlanDecisions, ReachIntoSubplansWithoutJoiningThem) {
    const Tree orders = seq_scan(kOrders).with(MARGIN_SUBPLAN_PER_ROW, seq_scan(kItems));
    const Tree tree = merge_join(orders, seq_scan(kCustomers));
    EXPECT_TRUE(decides(tree, {4, 0, MARGIN_FORBID_SEQ_SCAN}));
    EXPECT_TRUE(decides(tree, {3, 0, MARGIN_FORBID_MERGE_JOIN}));
}

TEST(PlanDecisions, DoNotMultiplyWithPartitions) {
    const Tree partition = index_scan(kOrders, "orders_pkey");
    EXPECT_EQ(append(std::vector(100, partition)).plan().decisions().size(),
              partition.plan().decisions().size());
}

TEST(PlanFamilies, AreThoseThatWouldRuleThePlanOut) {
    EXPECT_EQ(sort(seq_scan(kOrders)).plan().families(),
              bit(MARGIN_NO_SORT) | bit(MARGIN_NO_SEQ_SCAN));
    // enable_indexscan = off rules out index-only scans too.
    EXPECT_EQ(index_only_scan(kOrders, "orders_pkey").plan().families(),
              bit(MARGIN_NO_INDEX_SCAN) | bit(MARGIN_NO_INDEX_ONLY_SCAN));
    EXPECT_EQ(over(MARGIN_GATHER, seq_scan(kOrders).with(&MarginNode::parallel)).plan().families(),
              bit(MARGIN_NO_PARALLELISM) | bit(MARGIN_NO_SEQ_SCAN));
}

TEST(PlanOutline, HoldsEveryDecisionAndOnlyItsFamilies) {
    Random random(2);
    for (int round = 0; round < 200; round++) {
        const Plan plan = random.join_tree().plan();
        const MarginOutline outline = outline_of(plan);
        for (const MarginRule &decision : plan.decisions())
            ASSERT_TRUE(margin_outline_has(&outline, decision)) << "round " << round;
        ASSERT_EQ((margin_outline_lacks(&outline) & bit(MARGIN_NO_HASH_JOIN)) == 0,
                  plan.has(MARGIN_HASH_JOIN));
    }
}

constexpr MarginRelations kFirst = MarginRelations{1} << 63U;
constexpr MarginRelations kSecond = kFirst >> 1U;

Plan twins(const char *outer_index, const char *inner_index, bool are_numbered = true) {
    Tree tree = nested_loop(index_scan(kOrders, outer_index), index_scan(kOrders, inner_index));
    tree.nodes[1].own_bit = are_numbered ? kFirst : 0;
    tree.nodes[2].own_bit = are_numbered ? kSecond : 0;
    return tree.plan();
}

TEST(PlanOutline, TellsTwoScansOfOneAliasApart) {
    const MarginOutline outline = outline_of(twins("a", "b"));
    EXPECT_EQ(first_stray(twins("a", "b"), outline), -1);
    EXPECT_EQ(first_stray(twins("a", "a"), outline), 2);
    EXPECT_EQ(first_stray(twins("b", "a"), outline), 1);
    EXPECT_EQ(first_stray(twins("b", "a", false), outline), -1) << "a planning without numbers";
    EXPECT_EQ(twins("a", "b").shape(), twins("a", "b", false).shape()) << "as it was saved";
}

Plan branches(const std::vector<const char *> &indexes, unsigned first = 0) {
    std::vector<Tree> scans;
    for (const char *index : indexes) {
        scans.push_back(index_scan(kOrders, index));
        scans.back().nodes[0].own_bit = kFirst >> first++;
    }
    return append(scans).plan();
}

TEST(PlanOutline, GoesByAliasForAScanThatOtherConstantsHadPruned) {
    const MarginOutline outline = outline_of(branches({"a"}));
    EXPECT_EQ(first_stray(branches({"a"}, 1), outline), -1);
    EXPECT_EQ(first_stray(branches({"b"}, 1), outline), 1);
}

TEST(PlanOutline, TellsWhichBranchHasWhichScanWhereTheShapeDoesNot) {
    const MarginOutline outline = outline_of(branches({"a", "a", "b"}));
    const MarginOutline other = outline_of(branches({"a", "b", "b"}));
    ASSERT_EQ(outline.shape, other.shape);
    EXPECT_FALSE(margin_is_outline_of(&outline, &other));
    EXPECT_TRUE(margin_is_outline_of(&outline, &outline));
}

TEST(PlanOutline, FromAnEarlierReleaseGoesByAlias) {
    const MarginOutline earlier = outline_of(twins("a", "b", false));
    for (const MarginOutline &outline : {earlier, united(outline_of(twins("a", "b")), earlier)}) {
        EXPECT_EQ(first_stray(twins("b", "a"), outline), -1);
        EXPECT_EQ(first_stray(twins("a", "c"), outline), 2);
    }
}

TEST(PlanOutline, BlamesAScanBeforeAJoinAndALowerJoinBeforeAHigher) {
    const Tree orders = seq_scan(kOrders);
    const Tree items = seq_scan(kItems);
    const Tree customers = seq_scan(kCustomers);
    const MarginOutline outline =
        outline_of(nested_loop(nested_loop(orders, items), customers).plan());
    EXPECT_EQ(first_stray(merge_join(nested_loop(orders, items), customers).plan(), outline), 0);
    EXPECT_EQ(first_stray(merge_join(nested_loop(items, orders), customers).plan(), outline), 1);
    EXPECT_EQ(first_stray(merge_join(merge_join(orders, items), index_scan(kCustomers, "c")).plan(),
                          outline),
              4);
}

TEST(PlanExhaustion, AFilledLimitStopsItsInputUnlessThatIsSorted) {
    EXPECT_EQ(exhausted(returned(limit(10, seq_scan(kOrders)), 10)), "x-");
    EXPECT_EQ(exhausted(returned(limit(10, seq_scan(kOrders)), 9)), "xx");
    EXPECT_EQ(exhausted(returned(limit(10, sort(seq_scan(kOrders))), 10)), "x-x");
}

TEST(PlanExhaustion, JoinsMayStopAnInputEarly) {
    const Tree orders = seq_scan(kOrders);
    const Tree items = seq_scan(kItems);
    EXPECT_EQ(exhausted(nested_loop(orders, items)), "xxx");
    EXPECT_EQ(exhausted(nested_loop(orders, items).with(&MarginNode::first_match)), "xx-");
    EXPECT_EQ(exhausted(merge_join(orders, items)), "x--");
}

TEST(PlanExhaustion, ARunCutOffHasFinishedOnlyWhatFedASortThatReturnedRows) {
    EXPECT_EQ(exhausted(returned(sort(seq_scan(kOrders)), 0), false), "--");
    EXPECT_EQ(exhausted(returned(sort(seq_scan(kOrders)), 1), false), "-x");
}

} // namespace
} // namespace margin::test
