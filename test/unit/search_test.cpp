#include "core/race/search.h"

#include "border/check.h"
#include "server.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

namespace margin::test {
namespace {

std::vector<MarginRecipe> drain(Search &search) {
    std::vector<MarginRecipe> recipes;
    while (const auto recipe = search.next())
        recipes.push_back(*recipe);
    return recipes;
}

std::vector<MarginRecipe> recipes_for(const Tree &tree, uint32_t user_forbidden = 0,
                                      const MarginRecipe &base = {}) {
    Search search(user_forbidden);
    search.branch_from(tree.plan(), base);
    return drain(search);
}

int count(const std::vector<MarginRecipe> &recipes, const MarginRecipe &wanted) {
    return static_cast<int>(std::count_if(recipes.begin(), recipes.end(), [&](const auto &recipe) {
        return recipe.families == wanted.families &&
               std::equal(recipe.rules, recipe.rules + recipe.rule_count, wanted.rules,
                          wanted.rules + wanted.rule_count, same_rule);
    }));
}

// Checks a 40-table join against a planner that answers each recipe as told.
MarginCheckResult search_large_join(const std::function<std::optional<Tree>(int)> &answer,
                                    int *plannings) {
    Tree join = seq_scan(kOrders);
    for (unsigned table = 1; table < 40; table++)
        join = nested_loop(join, index_scan({1ULL << table, 1000, 10}, "pkey"));
    const MarginMemory memory{};
    MarginCheckInput input{};
    input.settings = plain_settings();
    input.occasion.obstacle = MARGIN_OBSERVING;
    input.memory = &memory;

    MarginCheck *check = margin_check_begin(&input);
    for (*plannings = 0; margin_check_next(check).action < MARGIN_RUN_TRIAL; ++*plannings) {
        const std::optional<Tree> tree = *plannings == 0 ? join : answer(*plannings);
        const MarginPlan view = tree ? tree->view() : MarginPlan{};
        margin_check_planned(check, tree ? &view : nullptr, 0.001);
    }
    const MarginCheckResult result = *margin_check_result(check);
    margin_check_end(check);
    return result;
}

TEST(Search, ForbidsEachDecisionAndEachFamilyExactlyOnce) {
    Random random(5);
    for (int round = 0; round < 100; round++) {
        const Tree tree = random.join_tree();
        const Plan plan = tree.plan();
        const auto recipes = recipes_for(tree);
        for (const MarginRule &decision : plan.decisions())
            ASSERT_EQ(count(recipes, {0, 1, {decision}}), 1) << "round " << round;
        for (unsigned family = 0; family < MARGIN_FAMILIES; family++)
            ASSERT_EQ(count(recipes, {1U << family, 0, {}}), plan.families() >> family & 1U)
                << "round " << round << ", family " << family;
    }
}

TEST(Search, PlansNoRecipeThatWouldGiveTheSamePlan) {
    Random random(6);
    for (int round = 0; round < 100; round++) {
        const Tree tree = random.join_tree();
        for (const MarginRecipe &recipe : recipes_for(tree))
            ASSERT_TRUE(recipe.rule_count > 0 || (recipe.families & tree.plan().families()) != 0)
                << "round " << round;
    }
}

TEST(Search, FromARivalKeepsWhatMadeIt) {
    const MarginRecipe base{bit(MARGIN_NO_SORT), 1, {{2, 0, MARGIN_FORBID_SEQ_SCAN}}};
    const auto recipes = recipes_for(numbered_plan(0), 0, base);
    ASSERT_FALSE(recipes.empty());
    for (const MarginRecipe &recipe : recipes) {
        EXPECT_NE(recipe.families & base.families, 0U);
        EXPECT_TRUE(same_rule(recipe.rules[0], base.rules[0]));
    }
}

TEST(Search, AddsNoRuleToAFullRecipe) {
    MarginRecipe full{0, MARGIN_MAX_RULES, {}};
    for (const MarginRecipe &recipe : recipes_for(numbered_plan(0), 0, full)) {
        EXPECT_EQ(recipe.rule_count, full.rule_count);
        EXPECT_NE(recipe.families, 0U);
    }
}

// A recipe can only forbid, so the user's settings stay in force beside it.
TEST(Search, LeavesAloneWhatTheUserTurnedOff) {
    Random random(7);
    for (int round = 0; round < 100; round++) {
        const auto turned_off = static_cast<uint32_t>(random.below(1U << MARGIN_FAMILIES));
        for (const MarginRecipe &recipe : recipes_for(random.join_tree(), turned_off))
            ASSERT_EQ(recipe.families & turned_off, 0U) << "round " << round;
    }
}

TEST(Search, TriesARememberedRecipeFirstAndOnce) {
    const MarginRecipe remembered{bit(MARGIN_NO_MEMOIZE), 0, {}};
    Search search(0);
    search.branch_from(numbered_plan(0).plan(), {});
    EXPECT_TRUE(search.recall(remembered));
    EXPECT_TRUE(search.recall(remembered)) << "it is still waiting";
    EXPECT_EQ(drain(search).front().families, remembered.families);
    EXPECT_FALSE(search.recall(remembered));
}

TEST(Search, CountsAPlanOnceHoweverManyRecipesGiveIt) {
    Server server({{100, 1, seq_scan(kOrders)}, {200, 1, index_scan(kOrders, "orders_pkey")}});
    const Checked checked = server.check();
    EXPECT_GT(checked.recipes.size(), 2U);
    EXPECT_EQ(checked.result.candidates, 2);
    EXPECT_FALSE(checked.result.cut_short);
}

TEST(Search, FindsRivalsBehindTheRunnerUp) {
    Server server({{100, 1}, {101, 1}, {150, 1}, {900, 1}, {5000, 1}});
    EXPECT_EQ(server.check().result.candidates, 5);
}

TEST(Search, FindsTheLazyPlanBehindEagerOnesAndTheReverse) {
    const Tree items = index_scan(kItems, "by_order", 1000);
    const Tree walk = index_scan(kOrders, "by_time", 1000);
    const std::vector<Script> plans{{100, 1, limit(5, sort(hash_join(seq_scan(kOrders), items)))},
                                    {110, 1, limit(5, sort(merge_join(seq_scan(kOrders), items)))},
                                    {120, 1, limit(5, hash_join(walk, items))},
                                    {900, 1, limit(5, nested_loop(walk, items))}};
    EXPECT_EQ(Server(plans).check().candidate(3).cost, 900);

    Server lazy_is_default(plans);
    lazy_is_default.plans[3].cost = 10;
    EXPECT_EQ(lazy_is_default.check().candidate(0).cost, 100);
}

TEST(Search, IsCutShortByItsBudget) {
    Server server({{100, 1}, {101, 1}});
    server.planning_ms = 10;
    server.settings.search_budget_ms = 45;
    const Checked checked = server.check();
    EXPECT_TRUE(checked.result.cut_short);
    EXPECT_LE(checked.result.search_ms, 45);
    EXPECT_GT(checked.recipes.size(), 1U);
}

TEST(Search, IsCutShortWhenALargeJoinGivesNothing) {
    int plannings = 0;
    const auto result = search_large_join([](int) { return std::nullopt; }, &plannings);
    EXPECT_TRUE(result.cut_short);
    EXPECT_LT(plannings, 5 * 39) << "the join has five decisions for each table after the first";
    EXPECT_EQ(result.candidates, 1);
}

TEST(Search, IsCutShortBeforeTheCandidatesOverflow) {
    int plannings = 0;
    const auto always_new = [](int number) {
        return seq_scan({static_cast<MarginRelations>(number), 1, 1});
    };
    const auto result = search_large_join(always_new, &plannings);
    EXPECT_TRUE(result.cut_short);
    EXPECT_LE(result.candidates, MARGIN_MAX_CANDIDATES);
    EXPECT_EQ(result.candidates, plannings);
}

TEST(Search, EndsWhenTheDefaultPlanCannotBeMade) {
    const MarginMemory memory{};
    MarginCheckInput input{};
    input.settings = plain_settings();
    input.memory = &memory;
    MarginCheck *check = margin_check_begin(&input);
    EXPECT_EQ(margin_check_next(check).action, MARGIN_PLAN_DEFAULT);
    EXPECT_EQ(margin_check_planned(check, nullptr, 1), -1);
    EXPECT_EQ(margin_check_next(check).action, MARGIN_DONE);
    EXPECT_EQ(margin_check_result(check)->candidates, 0);
    margin_check_end(check);
}

TEST(Search, GoesOnFromAWinner) {
    // The third plan shows only with both of the other indexes forbidden.
    const std::vector<Script> plans{{100, 200, index_scan(kOrders, "first")},
                                    {101, 20, index_scan(kOrders, "second")},
                                    {102, 1, index_scan(kOrders, "third")}};
    Server observing(plans);
    observing.settings.mode = MARGIN_OBSERVE;
    EXPECT_EQ(observing.check().result.candidates, 2);

    Server resolving(plans);
    resolving.check_only_when_slow();
    EXPECT_EQ(resolving.call(5).plan, 2U);
}

} // namespace
} // namespace margin::test
