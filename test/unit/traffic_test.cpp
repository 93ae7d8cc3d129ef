// What holds for any statement under the default settings, over random rivals, skews and noise.
#include "saved_files.h"
#include "traffic.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

namespace margin::test {
namespace {

constexpr int kCalls = 120;

unsigned seeds(unsigned usual) {
    const char *scale = std::getenv("TRAFFIC_SCALE");
    return usual * (scale != nullptr ? std::stoi(scale) : 1);
}

bool is_known(const MarginKnownPlans &known, uint32_t shape) {
    return std::any_of(std::begin(known.plans), std::end(known.plans),
                       [shape](const auto &plan) { return plan.outline.shape == shape; });
}

// What a rescue spent on the default and on plans that the class knew, with their plannings.
double known_turns_ms(const Server &server, const MarginKnownPlans &known, const Checked &rescue) {
    double ms = 0;
    size_t plannings = 0;
    for (const Trial &trial : rescue.trials) {
        const size_t own_plannings = trial.plannings - std::exchange(plannings, trial.plannings);
        if (trial.plan == 0 || is_known(known, server.shape(trial.plan)))
            ms += (trial.run.ending == MARGIN_FINISHED ? 0 : trial.run.ms) +
                  own_plannings * server.planning_ms;
    }
    return ms +
           (rescue.result.searched ? 0 : rescue.recipes.size() - plannings) * server.planning_ms;
}

// The one run of the plan that a check's winner is to replace.
double proof_ms(const Checked &checked) {
    const auto finished = [](const Trial &trial) { return trial.run.ending == MARGIN_FINISHED; };
    const auto winner = std::find_if(checked.trials.begin(), checked.trials.end(), finished);
    return checked.trials.end() - winner == 2 ? checked.trials.back().run.ms : 0;
}

class AnyTraffic : public testing::TestWithParam<Constants> {};

INSTANTIATE_TEST_SUITE_P(Constants, AnyTraffic,
                         testing::Values(Constants::kSame, Constants::kRecurring,
                                         Constants::kFresh),
                         testing::PrintToStringParamName());

// What a role that is in credit advances to a run that is far behind.
constexpr double kAdvanceMs = 50;

// On top come the turns of known plans in a rescue, a proof run for each winner, and one advance.
TEST_P(AnyTraffic, SpendsAtMostItsShareOfRunTimeAndHalfOfItsSavings) {
    for (unsigned seed = 0; seed < seeds(40); seed++) {
        Traffic traffic(seed, GetParam(), 1 + seed % 3);
        Server &server = traffic.server;
        const double share = server.settings.learning_share = traffic.random.magnitude(0.02, 1);
        double left_ms = kAdvanceMs;
        while (traffic.calls < kCalls) {
            const MarginKnownPlans known = server.class_.known;
            const Tally tally = traffic.call();
            left_ms += share * tally.run_ms + tally.saved_ms / 2 - tally.learning_ms +
                       known_turns_ms(server, known, tally.rescue) + proof_ms(tally.checked);
            ASSERT_GE(left_ms, -1e-6) << "seed " << seed << ", " << traffic << "\n" << tally;
        }
    }
}

TEST_P(AnyTraffic, CountsNoMoreSavingsThanItMakes) {
    for (unsigned seed = 0; seed < seeds(20); seed++) {
        Traffic traffic(seed, GetParam());
        const Server &server = traffic.server;
        while (traffic.calls < kCalls) {
            const Tally tally = traffic.call();
            const double most_ms = server.plans[0].ms * (1 + server.noise) - tally.run_ms;
            ASSERT_LE(tally.saved_ms, std::max(0.0, most_ms) + 1e-3)
                << "seed " << seed << ", " << traffic << "\n"
                << tally;
        }
    }
}

// But for a proof run, and for the whole race that new constants get now and then.
TEST_P(AnyTraffic, TakesAtMostTwiceTheDefaultsTimeAndFiveMillisecondsInAnyCall) {
    int calls = 0;
    int slow_calls = 0;
    for (unsigned seed = 0; seed < seeds(40); seed++) {
        Traffic traffic(seed, GetParam());
        if (seed % 2 == 0)
            traffic.slow_rivals();
        for (; traffic.calls < kCalls; calls++) {
            const Tally tally = traffic.call();
            const double most_ms = 2 * traffic.stock_ms() * (1 + traffic.server.noise) + 5;
            slow_calls += tally.elapsed_ms > most_ms ? 1 : 0;
            if (tally.checks > 0 && traffic.had_new_constants)
                continue;
            ASSERT_LE(tally.elapsed_ms - proof_ms(tally.checked), most_ms)
                << "seed " << seed << ", " << traffic << "\n"
                << tally;
        }
    }
    EXPECT_LE(slow_calls, calls / 100);
}

TEST_P(AnyTraffic, NeverFallsFarBehindStockInAll) {
    for (unsigned seed = 0; seed < seeds(20); seed++) {
        Traffic traffic(seed, GetParam());
        traffic.slow_rivals();
        double stock_ms = 0;
        double elapsed_ms = 0;
        while (traffic.calls < kCalls) {
            const Tally tally = traffic.call();
            stock_ms += traffic.stock_ms() * (1 + traffic.server.noise);
            elapsed_ms += tally.elapsed_ms;
            ASSERT_LE(elapsed_ms, std::min(1.3 * stock_ms + kAdvanceMs, 2 * stock_ms + 5))
                << "seed " << seed << ", " << traffic << "\n"
                << tally;
        }
    }
}

TEST_P(AnyTraffic, SettlesWhereNoPlanIsBetter) {
    constexpr int kLongRun = 1500;
    for (unsigned seed = 0; seed < seeds(6); seed++) {
        Traffic traffic(seed, GetParam());
        traffic.slow_rivals();
        traffic.recurring_constants = 4;
        double learning_ms = 0;
        double run_ms = 0;
        while (traffic.calls < kLongRun) {
            const Tally tally = traffic.call();
            learning_ms += traffic.calls > kLongRun / 2 ? tally.learning_ms : 0;
            run_ms += traffic.calls > kLongRun / 2 ? tally.run_ms : 0;
        }
        EXPECT_LT(learning_ms, 0.03 * run_ms) << "seed " << seed << ", " << traffic;
    }
}

// Either its cost is inside the bound, or the default overruns and so widens the bound.
TEST_P(AnyTraffic, FindsARivalThatIsEightTimesFaster) {
    for (unsigned seed = 0; seed < seeds(20); seed++) {
        Traffic traffic(seed, GetParam());
        Server &server = traffic.server;
        Times &times = traffic.tenants[0];
        const size_t best = 1 + traffic.random.below(times.size() - 1);
        const double estimate_ms = server.plans[0].cost * margin_role_ms_per_cost(&server.role);
        times[0] = std::max(40 * server.planning_ms,
                            seed % 2 == 0 ? times[0] : std::max(times[0], 20 * estimate_ms));
        if (seed % 2 == 0)
            server.plans[best].cost = 1.02 * server.plans[0].cost;
        traffic.slow_rivals();
        times[best] = times[0] / 8;
        traffic.recurring_constants = 10;
        double late_ms = 0;
        while (traffic.calls < 2 * kCalls) {
            const Tally tally = traffic.call();
            late_ms += traffic.calls > kCalls ? tally.run_ms : 0;
        }
        EXPECT_LT(late_ms, kCalls * times[0] / 3) << "seed " << seed << ", " << traffic;
    }
}

void upset(Traffic &traffic) {
    Random &random = traffic.random;
    Server &server = traffic.server;
    MarginSettings &settings = server.settings;
    const size_t rival = 1 + random.below(server.plans.size() - 1);
    const auto sometimes = [&] { return random.below(4) == 0; };
    settings.learning_share =
        sometimes() ? -static_cast<double>(random.below(2)) : random.magnitude(0.01, 100);
    settings.trial_budget_ms = random.magnitude(1, 5000);
    settings.budget_grows = false;
    settings.search_budget_ms = random.magnitude(1, 500);
    settings.runner = static_cast<MarginRunner>(random.below(3));
    settings.forces_rescue = sometimes();
    server.timeout_ms = sometimes() ? random.magnitude(5, 1000) : 0;
    server.allowance_ms = sometimes() ? random.magnitude(0.1, 100) : 1e9;
    server.generic = server.is_cheap = sometimes();
    server.cold_ms = sometimes() ? random.magnitude(1, 100) : 0;
    server.schema += sometimes() ? 1 : 0;
    server.plans[rival].cost = server.plans[0].cost * random.magnitude(0.5, 10);
    server.plans[rival].fails = sometimes();
    server.plans[rival].exists = !sometimes();
    server.can_pause = !sometimes();
}

std::string fault_in_saving(const MarginMemory &memory) {
    using namespace saved;
    MarginRecord class_ = record_of(MARGIN_CLASS_RECORD);
    MarginRecord variant = record_of(MARGIN_VARIANT_RECORD);
    class_.as.class_ = memory.class_;
    variant.as.variant = memory.variant;
    return Opened(header(kFormat2) + encoded(class_, kFormat2) + encoded(variant, kFormat2)).fault;
}

// The server throws if a check or a rescue goes on and on.
TEST_P(AnyTraffic, EndsEveryCheckWithinItsBudgetWhateverChanges) {
    for (unsigned seed = 0; seed < seeds(30); seed++) {
        Traffic traffic(seed, GetParam(), 3);
        while (traffic.calls < kCalls) {
            if (traffic.calls % 10 == 0)
                upset(traffic);
            Tally tally;
            ASSERT_NO_THROW(tally = traffic.call()) << "seed " << seed << ", " << traffic;
            double left_ms = traffic.server.settings.trial_budget_ms;
            for (const Checked *checked : {&tally.checked, &tally.rescue}) {
                for (const Trial &trial : checked->trials) {
                    ASSERT_TRUE(trial.allowance_ms > 0 && trial.allowance_ms <= left_ms + 1e-6)
                        << "seed " << seed << ", budget " << traffic.server.settings.trial_budget_ms
                        << ", " << traffic << "\n"
                        << tally;
                    left_ms -= trial.run.elapsed_ms;
                }
            }
        }
        EXPECT_EQ(fault_in_saving(traffic.server.memory()), "") << "seed " << seed;
    }
}

} // namespace
} // namespace margin::test
