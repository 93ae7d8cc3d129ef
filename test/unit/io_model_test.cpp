#include "core/plan/io_model.h"
#include "server.h"

#include <gtest/gtest.h>

#include <cmath>

namespace margin::test {
namespace {

constexpr double kAmpleMemory = 1e12;

double pages(const Tree &tree, double memory_bytes = kAmpleMemory) {
    MarginSettings settings = plain_settings();
    settings.work_mem_bytes = settings.hash_mem_bytes = memory_bytes;
    return io_bytes(tree.plan(), settings) / kPageBytes;
}

Tree gather(const Tree &input) {
    return over(MARGIN_GATHER, input).with(&MarginNode::workers, 2);
}

TEST(IoModel, ASequentialScanReadsTheTableWhateverItReturns) {
    EXPECT_EQ(pages(seq_scan(kOrders)), kOrders.pages);
    EXPECT_EQ(pages(seq_scan(kOrders).rows(1)), kOrders.pages);
}

TEST(IoModel, IsNotTheCostUnderAnotherName) {
    const Tree tree = hash_join(seq_scan(kOrders), seq_scan(kCustomers));
    EXPECT_EQ(io_bytes(Plan(tree.view(1)), plain_settings()),
              io_bytes(Plan(tree.view(1e9)), plain_settings()));
}

TEST(IoModel, ALookupReadsTheIndexLevelsAndOneHeapPage) {
    EXPECT_NEAR(pages(index_scan(kOrders, "orders_pkey")), 4, 1);
}

TEST(IoModel, ScatteredRowsTakeAPageEachAndAdjacentOnesShare) {
    const Tree scan = index_scan(kOrders, "orders_pkey", 10'000);
    EXPECT_NEAR(pages(scan), 10'000, 500);
    EXPECT_LT(pages(scan.with(&MarginNode::correlation, 1)), 200);
    EXPECT_LT(pages(scan.with(&MarginNode::correlation, -1)), 200);
}

TEST(IoModel, AFilterDoesNotSpareTheRowsThatTheIndexFinds) {
    const Tree scan = index_scan(kOrders, "orders_pkey", 10'000);
    EXPECT_EQ(pages(scan.rows(1)), pages(scan));
}

TEST(IoModel, AnIndexOnlyScanSkipsVisiblePages) {
    const Tree scan = index_only_scan(kOrders, "orders_pkey", 10'000);
    EXPECT_LT(pages(scan.with(&MarginNode::all_visible, 1)), 50);
    EXPECT_NEAR(pages(scan.with(&MarginNode::all_visible, 0.5)), 5'000, 500);
}

TEST(IoModel, ABitmapScanVisitsAHeapPageOnce) {
    EXPECT_NEAR(pages(bitmap_scan(kOrders, "orders_pkey", 100)), 100, 10);
    EXPECT_NEAR(pages(bitmap_scan(kOrders, "orders_pkey", 200'000)), kOrders.pages, 1'000);
}

TEST(IoModel, ANestedLoopRereadsItsInnerSideAndAHashJoinDoesNot) {
    const Tree outer = seq_scan(kOrders).rows(50);
    EXPECT_EQ(pages(nested_loop(outer, seq_scan(kCustomers))),
              kOrders.pages + 50 * kCustomers.pages);
    EXPECT_EQ(pages(hash_join(outer, seq_scan(kCustomers))), kOrders.pages + kCustomers.pages);
}

TEST(IoModel, MaterializeAndMemoizeSpareTheRereading) {
    const Tree outer = seq_scan(kOrders).rows(50);
    const Tree inner = seq_scan(kCustomers);
    const Tree memoized = over(MARGIN_MEMOIZE, inner).with(&MarginNode::distinct_keys, 5);
    EXPECT_EQ(pages(nested_loop(outer, over(MARGIN_MATERIALIZE, inner))),
              kOrders.pages + kCustomers.pages);
    EXPECT_EQ(pages(nested_loop(outer, memoized)), kOrders.pages + 5 * kCustomers.pages);
}

TEST(IoModel, ASemiJoinStopsEachProbeAtItsFirstMatch) {
    const Tree join = nested_loop(seq_scan(kCustomers), index_scan(kOrders, "by_customer", 1000));
    const Tree semi_join = join.with(&MarginNode::first_match);
    EXPECT_LT(pages(semi_join), pages(join) / 100);
    EXPECT_GT(pages(semi_join.rows(1)), pages(join) * 0.9) << "probes without a match read it all";
}

TEST(IoModel, ASubplanRunsOnceOrForEachRow) {
    const Tree orders = seq_scan(kOrders).rows(50);
    EXPECT_EQ(pages(orders.with(MARGIN_SUBPLAN_ONCE, seq_scan(kCustomers))),
              kOrders.pages + kCustomers.pages);
    EXPECT_EQ(pages(orders.with(MARGIN_SUBPLAN_PER_ROW, seq_scan(kCustomers))),
              kOrders.pages + 50 * kCustomers.pages);
}

TEST(IoModel, ALimitStopsAScanAfterItsOffsetAndCount) {
    EXPECT_NEAR(pages(limit(1000, seq_scan(kOrders))), 10, 1);
    EXPECT_NEAR(pages(limit(1000, seq_scan(kOrders), 9000)), 100, 1);
    EXPECT_EQ(pages(limit(1000, seq_scan(kOrders).rows(10))), kOrders.pages);
}

TEST(IoModel, ALimitCannotStopWhatIsSortedHashedOrAggregated) {
    EXPECT_EQ(pages(limit(10, sort(seq_scan(kOrders)))), kOrders.pages);
    EXPECT_EQ(pages(limit(10, over(MARGIN_HASH_AGGREGATE, seq_scan(kOrders)))), kOrders.pages);
    EXPECT_NEAR(pages(limit(10, hash_join(seq_scan(kOrders), seq_scan(kCustomers)))),
                kCustomers.pages, 2);
}

TEST(IoModel, ALimitSparesLaterPartitions) {
    const Tree partitions = append(std::vector(100, index_scan(kOrders, "by_time", 1000)));
    EXPECT_LT(pages(limit(10, partitions)), 20);
}

TEST(IoModel, ASortSpillsOnlyPastWorkMem) {
    const Tree tree = sort(seq_scan(kOrders));
    const double data_pages = kOrders.rows * tree.nodes[0].width / kPageBytes;
    EXPECT_EQ(pages(tree), kOrders.pages);
    EXPECT_GE(pages(tree, 1e6), kOrders.pages + 2 * data_pages) << "written, then read back";
    EXPECT_EQ(pages(limit(10, tree), 1e6), kOrders.pages) << "a top-N sort keeps only N rows";
}

TEST(IoModel, AHashJoinThatSpillsWritesBothSides) {
    const Tree few = hash_join(seq_scan(kOrders).rows(1), seq_scan(kCustomers));
    const Tree many = hash_join(seq_scan(kOrders), seq_scan(kCustomers));
    EXPECT_GT(pages(few, 1e6), pages(few));
    EXPECT_GT(pages(many, 1e6), pages(few, 1e6));
    EXPECT_EQ(pages(many), pages(few));
}

TEST(IoModel, AHashAggregateSpillsByItsGroupsNotItsInput) {
    const Tree tree = over(MARGIN_HASH_AGGREGATE, seq_scan(kOrders));
    EXPECT_EQ(pages(tree.rows(10), 1e6), kOrders.pages);
    EXPECT_GT(pages(tree, 1e6), kOrders.pages);
}

TEST(IoModel, WorkersShareAParallelScanAndRepeatTheRest) {
    const Tree shared = seq_scan(kOrders).with(&MarginNode::parallel);
    EXPECT_NEAR(pages(gather(shared)), kOrders.pages, 1);
    EXPECT_GE(pages(gather(hash_join(shared, seq_scan(kCustomers)))),
              kOrders.pages + 2 * kCustomers.pages);
}

TEST(IoModel, AParallelAppendGivesAPlainMemberToOneWorker) {
    const Tree members = append({seq_scan(kOrders), seq_scan(kCustomers)});
    EXPECT_NEAR(pages(gather(members.with(&MarginNode::parallel))), pages(members), 1);
}

TEST(IoModel, ExtremeEstimatesStayInsideABigint) {
    const Tree nothing = seq_scan({1, 0, 0});
    EXPECT_EQ(pages(limit(1, nested_loop(nothing, nothing).with(&MarginNode::first_match))), 0);

    Tree huge = seq_scan(kOrders).rows(1e100);
    for (int i = 0; i < 5; i++)
        huge = nested_loop(seq_scan(kItems).rows(1e100), huge);
    EXPECT_GT(pages(huge), kItems.pages);
    EXPECT_LT(pages(huge) * kPageBytes, std::ldexp(1, 63));
}

TEST(IoModel, ALimitOrMoreMemoryNeverAddsPages) {
    Random random(3);
    for (int round = 0; round < 500; round++) {
        const Tree tree = random.join_tree();
        const double memory = random.magnitude(1e5, 1e9);
        ASSERT_GT(pages(tree, memory), 0) << "round " << round;
        ASSERT_LE(pages(tree, memory * 2), pages(tree, memory)) << "round " << round;
        ASSERT_LE(pages(limit(10, tree), memory), pages(tree, memory)) << "round " << round;
    }
}

} // namespace
} // namespace margin::test
