// An application's statement: each call has fresh constants and a time of its own, and whether a
// rival is faster differs from call to call.
#include "traffic.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace margin::test {
namespace {

struct Totals {
    double stock_ms = 0;
    double own_ms = 0;
    double best_ms = 0; // of the plan that is the fastest over all calls
};

double within_factor(Random &random, double factor) {
    return random.magnitude(1 / factor, factor);
}

// A call's size shows in its cost and in each plan's time. The rest of a time is chance.
Totals run(unsigned seed) {
    Traffic traffic(seed, Constants::kFresh);
    Server &server = traffic.server;
    Random &random = traffic.random;
    const std::vector<Script> usual = server.plans;
    const double usual_ms = random.magnitude(1, 50);
    const double sizes = random.between(1, 6);
    const double cost = usual_ms / margin_role_ms_per_cost(&server.role) * random.magnitude(0.1, 3);
    server.planning_ms = random.between(0.03, 0.2);
    struct Habit {
        double ms;
        double growth;
        double chance;
        double total_ms;
    };
    std::vector<Habit> habits{{usual_ms, 1, random.between(1, 3), 0}};
    while (habits.size() < usual.size())
        habits.push_back({usual_ms * random.magnitude(0.15, 10), random.between(0, 1.3),
                          random.between(1, 4), 0});

    Totals totals;
    while (traffic.calls < 400) {
        const double size = within_factor(random, sizes);
        for (size_t plan = 0; plan < habits.size(); plan++) {
            Habit &habit = habits[plan];
            const double ms =
                habit.ms * std::pow(size, habit.growth) * within_factor(random, habit.chance);
            traffic.tenants[0][plan] = ms;
            habit.total_ms += server.planning_ms + ms * (1 + server.noise / 2);
            server.plans[plan].cost = cost * size * usual[plan].cost / usual[0].cost;
        }
        totals.own_ms += traffic.call().elapsed_ms;
    }
    totals.stock_ms = totals.best_ms = habits[0].total_ms;
    for (const Habit &habit : habits)
        totals.best_ms = std::min(totals.best_ms, habit.total_ms);
    return totals;
}

// The mean over stock, of the statements whose best plan takes a share of stock's in this range.
double mean_ratio(const std::vector<Totals> &all, double least, double most) {
    double sum = 0;
    int count = 0;
    for (const Totals &totals : all) {
        if (totals.best_ms > least * totals.stock_ms && totals.best_ms <= most * totals.stock_ms) {
            sum += totals.own_ms / totals.stock_ms;
            count++;
        }
    }
    return sum / count;
}

TEST(Spread, NoStatementFallsBehindAndMostOfAnyGainIsTaken) {
    std::vector<Totals> all;
    for (unsigned seed = 0; seed < 600; seed++) {
        const Totals &totals = all.emplace_back(run(seed));
        EXPECT_LT(totals.own_ms, 1.1 * totals.stock_ms) << "seed " << seed;
    }
    EXPECT_LT(mean_ratio(all, 0.99, 1), 1.01);
    EXPECT_LT(mean_ratio(all, 0.7, 0.99), 1);
    EXPECT_LT(mean_ratio(all, 0.35, 0.7), 0.72);
    EXPECT_LT(mean_ratio(all, 0, 0.35), 0.38);
}

// The rival is steady, and wins only the default plan's rare slow calls.
TEST(Spread, RareSlowCallsDoNotLendASlowerPlan) {
    for (unsigned seed = 0; seed < 300; seed++) {
        Traffic traffic(seed, Constants::kFresh);
        Server &server = traffic.server;
        Random &random = traffic.random;
        const double usual_ms = random.magnitude(2, 50);
        const double slow_ms = usual_ms * random.between(4, 12);
        const double slow_share = random.magnitude(0.003, 0.03);
        const double scale =
            usual_ms / margin_role_ms_per_cost(&server.role) / server.plans[0].cost;
        for (size_t plan = 0; plan < server.plans.size(); plan++) {
            server.plans[plan].cost *= scale;
            traffic.tenants[0][plan] = usual_ms * (plan == 1 ? random.between(1.1, 1.4) : 30);
        }
        Totals totals;
        while (traffic.calls < 1500) {
            const double ms = random.between(0, 1) < slow_share ? slow_ms : usual_ms;
            traffic.tenants[0][0] = ms;
            totals.stock_ms += server.planning_ms + ms * (1 + server.noise / 2);
            totals.own_ms += traffic.call().elapsed_ms;
        }
        EXPECT_LT(totals.own_ms, 1.03 * totals.stock_ms) << "seed " << seed;
    }
}

} // namespace
} // namespace margin::test
