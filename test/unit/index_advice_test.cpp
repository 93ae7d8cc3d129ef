#include "core/plan/index_advice.h"

#include "plans.h"

#include "border/index_advice.h"
#include "border/plan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

namespace margin::test {
namespace {

unsigned forms_of(const MarginMissingIndex &missing, bool has_other_cure) {
    return margin_index_forms(&missing, has_other_cure);
}

// A column is a letter.
MarginTerm term(MarginTermKind kind, char column, double share = 0.01) {
    return {kind, column, share, MARGIN_IN_FILTER, -1, 0};
}

MarginTerm equals(char column, double share = 0.01) {
    return term(MARGIN_EQUALS, column, share);
}

MarginTerm from_join(char column, MarginTermPlace place, int join) {
    return {MARGIN_EQUALS, column, 0.01, place, join, 0};
}

// A capital letter is a descending key.
MarginIndex index_on(const std::string &keys, const std::vector<MarginTerm> &predicate = {}) {
    MarginIndex index{};
    for (const char key : keys)
        index.keys[index.key_count++] = {std::tolower(key), key < 'a', key < 'a'};
    for (const MarginTerm &condition : predicate)
        index.predicate[index.predicate_count++] = condition;
    return index;
}

struct Asked {
    int node;
    std::vector<MarginTerm> terms;
    std::string order{};
    int order_node = 0;
    std::vector<MarginIndex> indexes{};
    std::vector<MarginColumn> columns{};
};

struct Counted {
    Tree tree;
    std::vector<Asked> scans;
    bool finished = true;
};

Tree ran(const Tree &tree, double rows, double removed = 0, double loops = 1) {
    return tree.with(&MarginNode::actual_rows, rows)
        .with(&MarginNode::removed_rows, removed)
        .with(&MarginNode::loops, loops);
}

Tree whole(const Table &table, double matches) {
    return ran(seq_scan(table).rows(matches), matches, table.rows - matches);
}

Tree top(double count, const Tree &input) {
    return ran(limit(count, ran(sort(input), count)), count);
}

Tree walk(double count, double removed, const char *index = "pkey") {
    return ran(limit(count, ran(index_scan(kOrders, index, 5000), count, removed)), count);
}

std::string words(const MarginIndex &index) {
    std::string text;
    for (int i = 0; i < index.key_count; i++)
        text +=
            static_cast<char>(index.keys[i].column - (index.keys[i].descending ? 'a' - 'A' : 0));
    for (int i = 0; i < index.predicate_count; i++)
        text += std::string(" where ") + static_cast<char>(index.predicate[i].column);
    return text;
}

MarginDemand demand_of(const Tree &tree, const Asked &asked) {
    const MarginIndex order = index_on(asked.order);
    MarginDemand demand{asked.node,
                        static_cast<uint32_t>(tree.nodes.at(asked.node).relation),
                        asked.terms.data(),
                        static_cast<int>(asked.terms.size()),
                        {},
                        order.key_count,
                        asked.order_node,
                        asked.indexes.data(),
                        static_cast<int>(asked.indexes.size()),
                        asked.columns.data(),
                        static_cast<int>(asked.columns.size())};
    std::copy_n(order.keys, order.key_count, demand.order);
    return demand;
}

std::vector<MarginMissingIndex> missing_in(std::vector<Counted> counted) {
    std::vector<MarginPlan> plans(counted.size());
    std::vector<std::vector<MarginDemand>> demands(counted.size());
    std::vector<MarginCountedRun> runs;
    for (size_t i = 0; i < counted.size(); i++) {
        Tree &tree = counted[i].tree;
        plans[i] = tree.view();
        margin_mark_exhausted(tree.nodes.data(), plans[i].node_count, counted[i].finished);
        for (const Asked &asked : counted[i].scans)
            demands[i].push_back(demand_of(tree, asked));
        runs.push_back({&plans[i], demands[i].data(), static_cast<int>(demands[i].size())});
    }
    return missing_indexes(runs);
}

// The indexes that are named even beside another cure.
std::string advice(const std::vector<Counted> &counted) {
    std::string text;
    for (const MarginMissingIndex &missing : missing_in(counted))
        if (forms_of(missing, true) == MARGIN_PLAIN_INDEX)
            text += (text.empty() ? "" : ", ") + words(missing.index);
    return text;
}

std::string advice(const Tree &tree, const Asked &scan) {
    return advice({{tree, {scan}}});
}

TEST(IndexKeys, AreEqualitiesFromTheRarestThenListsThenRanges) {
    EXPECT_EQ(advice(whole(kOrders, 10), {0,
                                          {term(MARGIN_IN_RANGE, 'r'), term(MARGIN_ONE_OF, 'l'),
                                           equals('a', 0.5), equals('b', 0.001)}}),
              "balr");
}

TEST(IndexKeys, EndInTheOrderThatALimitWants) {
    EXPECT_EQ(advice(walk(20, 900'000), {1, {equals('t')}, "I"}), "ti");
    EXPECT_EQ(advice(top(20, whole(kOrders, 500'000)), {2, {equals('t')}, "Xy", 1}), "txY");
    EXPECT_EQ(advice(top(20, whole(kOrders, kOrders.rows)), {2, {}, "x", 1}), "x");
}

TEST(IndexKeys, EndInTheColumnOfAMinOrMax) {
    const Tree most = ran(over(MARGIN_PLAIN_AGGREGATE, whole(kOrders, 500'000)), 1);
    EXPECT_EQ(advice(most, {1, {equals('t')}, "x", 0}), "tx");
    EXPECT_EQ(advice(most, {1, {equals('t')}}), "") << "as for a sum";
}

TEST(IndexKeys, EndInTheRangeWhereItLeavesFewerRowsThanTheOrder) {
    const std::vector<MarginTerm> terms{equals('t', 0.5), term(MARGIN_IN_RANGE, 'r')};
    EXPECT_EQ(advice(top(20, whole(kOrders, 30)), {2, terms, "x", 1}), "tr");
    EXPECT_EQ(advice(top(20, whole(kOrders, 400'000)), {2, terms, "x", 1}), "tx");
}

TEST(IndexKeys, SpareASortThatIsReadToItsEndButAreNotMadeForIt) {
    const auto sorted = [](double rows) { return ran(sort(whole(kOrders, rows)), rows); };
    EXPECT_EQ(advice(sorted(100), {1, {equals('t')}, "x", 0}), "tx");
    EXPECT_EQ(advice(sorted(100), {1, {equals('t')}, "x", 0, {index_on("t")}}), "");
    EXPECT_EQ(advice(sorted(kOrders.rows), {1, {}, "x", 0}), "");
}

TEST(IndexKeys, HaveAColumnOnceAndFitTheirArray) {
    EXPECT_EQ(advice(walk(20, 900'000), {1, {equals('t'), term(MARGIN_IN_RANGE, 'i')}, "ti"}),
              "ti");
    std::vector<MarginTerm> many;
    for (char column = 'a'; column <= 'z'; column++)
        many.push_back(term(column <= 'm' ? MARGIN_EQUALS : MARGIN_FLAG, column));
    EXPECT_EQ(advice(whole(kOrders, 1), {0, many}).substr(0, 16), "abcdefgh where n");
}

TEST(IndexPredicate, TakesTheFlagsOnColumnsThatAreNoKeys) {
    const MarginTerm flag = term(MARGIN_FLAG, 'f');
    EXPECT_EQ(advice(walk(20, 900'000), {1, {equals('t'), flag, flag}, "i"}), "ti where f");
    EXPECT_EQ(advice(walk(1, 900'000), {1, {equals('t'), term(MARGIN_FLAG, 'i')}, "i"}), "ti");
    EXPECT_EQ(advice(whole(kOrders, 10), {0, {flag}}), "f where f");
}

TEST(IndexForAJoin, LetsASmallSideProbeALargeOne) {
    const Asked orders{1, {from_join('c', MARGIN_IN_JOIN, 0), equals('s', 0.5)}};
    const auto join = [](double customers, double matches) {
        Tree tree = hash_join(whole(kOrders, 500'000), ran(index_scan(kCustomers, "x"), customers));
        tree.nodes[2].actual_rows = customers;
        return ran(tree, matches);
    };
    EXPECT_EQ(advice(join(10, 100), orders), "sc");
    EXPECT_EQ(advice(join(50'000, 100), orders), "") << "too many probes";
    EXPECT_EQ(advice(join(10, 400'000), orders), "") << "too many matches";
}

TEST(IndexForAJoin, EndsTheRereadingOfAStoredInnerSide) {
    const Tree stored = ran(over(MARGIN_MATERIALIZE, whole(kCustomers, 600)), 12e6, 0, 20'000);
    const Tree loop = ran(nested_loop(ran(seq_scan(kOrders), 20'000), stored), 19'000);
    EXPECT_EQ(advice(loop, {3, {equals('s'), from_join('c', MARGIN_IN_JOIN, 0)}}), "sc");
}

TEST(IndexForAJoin, IsNotJudgedByASideThatWasNeverReached) {
    const Tree cut_off = hash_join(seq_scan(kItems), whole(kOrders, 500'000));
    EXPECT_EQ(advice({{cut_off, {{3, {from_join('c', MARGIN_IN_JOIN, 0)}}}, false}}), "");
}

TEST(IndexForAJoin, GivesNoOrderToASortAboveIt) {
    const Tree probes = ran(index_scan(kOrders, "by_customer"), 500'000, 0, 100);
    const Tree plan = top(10, ran(nested_loop(ran(seq_scan(kCustomers), 100), probes), 500'000));
    EXPECT_EQ(advice(plan, {4, {from_join('c', MARGIN_IN_INDEX, 2)}, "x", 1, {index_on("c")}}), "");
}

TEST(NoIndex, WhereLittleIsReadOrMuchIsWanted) {
    EXPECT_EQ(advice(ran(seq_scan(kOrders), 1, 1000), {0, {equals('t')}}), "");
    EXPECT_EQ(advice(whole(kOrders, 200'000), {0, {equals('t')}}), "");
}

TEST(NoIndex, WhereTheWorkIsElsewhere) {
    const Tree both = append({whole(kOrders, 1), whole(kItems, kItems.rows)});
    EXPECT_EQ(advice(both, {1, {equals('t')}}), "");
}

TEST(NoIndex, WhereOtherConditionsMayHaveRemovedTheRows) {
    const Tree scan = whole(kOrders, 10);
    const MarginTerm pattern = term(MARGIN_OTHER_TEST, 0);
    EXPECT_EQ(advice(scan, {0, {pattern}}), "");
    EXPECT_EQ(advice(scan, {0, {equals('t', 0.5), pattern}}), "");
    EXPECT_EQ(advice(scan, {0, {equals('t', 0.001), pattern}}), "t");
    EXPECT_EQ(advice(scan, {0, {equals('t', 0.5), term(MARGIN_DIFFERS, 'd', 0)}}), "");
    EXPECT_EQ(advice(scan, {0, {equals('t', 0.5), term(MARGIN_DIFFERS, 'd', 0.9)}}), "t");
}

TEST(NoIndex, ThatExistsInAnyEquivalentForm) {
    const auto beside = [](const MarginIndex &index) {
        return advice(walk(20, 900'000),
                      {1, {equals('a'), equals('b'), term(MARGIN_FLAG, 'f')}, "xY", 0, {index}});
    };
    const MarginTerm flag = term(MARGIN_FLAG, 'f');
    MarginIndex unique = index_on("a");
    unique.unique = true;
    for (const MarginIndex &index :
         {index_on("abxY", {flag}), index_on("BaXyz", {flag}), index_on("afbxY"),
          index_on("axY", {equals('b'), flag}), unique})
        EXPECT_EQ(beside(index), "") << words(index);
    for (const MarginIndex &index : {index_on("abxY"), index_on("abxy", {flag}), index_on("a"),
                                     index_on("abx", {flag}), index_on("xYab", {flag})})
        EXPECT_EQ(beside(index), "abxY where f") << words(index);
}

TEST(NoIndex, WhereAnotherPlanIsServedWell) {
    const std::vector<MarginTerm> terms{equals('a'), equals('b')};
    const Counted wasteful{ran(index_scan(kOrders, "by_a"), 5, 500'000), {{0, terms}}};
    const Counted served{ran(index_scan(kOrders, "by_b"), 5, 30), {{0, terms}}};
    EXPECT_EQ(advice({wasteful}), "ab");
    EXPECT_EQ(advice({wasteful, served}), "");
    EXPECT_EQ(advice({wasteful, {served.tree, served.scans, false}}), "ab") << "it was cut off";
    EXPECT_EQ(advice({wasteful, {whole(kOrders, 5), served.scans}}), "ab");
}

TEST(AWinnerThatSorts, IsStillAWorkaround) {
    const std::vector<MarginTerm> terms{equals('t'), term(MARGIN_FLAG, 'f')};
    const Counted late{walk(5, 900'000), {{1, terms, "i"}}};
    const Counted sorts{top(5, ran(index_scan(kOrders, "by_t"), 6)), {{2, terms, "i", 1}}};
    EXPECT_EQ(advice({late, sorts}), "ti where f");
    EXPECT_EQ(advice({late, {walk(5, 1, "by_t_and_i"), late.scans}}), "");
}

TEST(AsALastResort, AnIndexIsNamedThoughAnotherWouldServe) {
    const std::vector<MarginTerm> terms{equals('a'), equals('b')};
    const Counted wasteful{ran(index_scan(kOrders, "by_a"), 5, 500'000), {{0, terms}}};
    const Counted served{ran(index_scan(kOrders, "by_b"), 5, 30), {{0, terms}}};
    EXPECT_EQ(forms_of(missing_in({wasteful, served}).at(0), false), MARGIN_PLAIN_INDEX);
}

TEST(AsALastResort, AnIndexThatExistsIsNamedWithAFewNarrowColumnsIncluded) {
    const auto reading = [](const std::vector<MarginColumn> &columns) {
        const Asked scan{1, {equals('t')}, "i", 0, {index_on("ti")}, columns};
        return missing_in({{walk(20, 900'000), {scan}}}).at(0);
    };
    const MarginMissingIndex narrow = reading({{'t', false}, {'i', true}, {'x', true}});
    EXPECT_EQ(forms_of(narrow, false), MARGIN_COVERING_INDEX);
    EXPECT_EQ(narrow.index.included_count, 1);
    EXPECT_EQ(narrow.index.included[0], 'x');
    EXPECT_EQ(forms_of(narrow, true), 0U);
    EXPECT_EQ(forms_of(reading({{'i', true}}), false), 0U);
    EXPECT_EQ(forms_of(reading({{'x', true}, {'y', false}}), false), 0U);
    EXPECT_EQ(
        forms_of(reading({{'a', true}, {'b', true}, {'c', true}, {'d', true}, {'e', true}}), false),
        0U);
}

TEST(Partitions, AreJudgedTogether) {
    Counted run{append(std::vector<Tree>(30, ran(seq_scan(kOrders), 1, 1000))), {}};
    for (int node = 1; node <= 30; node++)
        run.scans.push_back({node, {equals('a', node % 2 == 0 ? 0.1 : 0.001), equals('b')}});
    EXPECT_EQ(advice({run}), "ab");
}

TEST(Indexes, ComeBestFirstAndOneATable) {
    const Tree three = append({whole(kOrders, 1), whole(kItems, 1), whole(kOrders, 100)});
    EXPECT_EQ(advice({{three, {{1, {equals('a')}}, {2, {equals('b')}}, {3, {equals('c')}}}}}),
              "b, a");
}

} // namespace
} // namespace margin::test
