#include "traffic.h"

#include <array>

namespace margin::test {
namespace {

std::vector<Script> random_scripts(Random &random) {
    std::vector<Script> scripts{{random.magnitude(10, 50'000), 0}};
    for (size_t rivals = 1 + random.below(kAliases.size()); rivals > 0; rivals--)
        scripts.push_back({scripts[0].cost * random.magnitude(1.01, 4), 0});
    return scripts;
}

void print_trials(std::ostream &out, const char *name, const Checked &checked) {
    if (checked.recipes.empty())
        return;
    out << "; " << name << " planned " << checked.recipes.size();
    for (const Trial &trial : checked.trials) {
        out << ", " << (trial.run.ending == MARGIN_FINISHED ? "finished " : "cut off ")
            << trial.plan << " in " << trial.run.ms;
        if (trial.paused_at_ms > 0)
            out << " at " << trial.paused_at_ms;
    }
}

} // namespace

Traffic::Traffic(unsigned seed, Constants constants, size_t kinds)
    : random(seed), server(random_scripts(random), seed), tenants(kinds), constants_(constants) {
    server.use_default_settings();
    server.planning_ms = random.magnitude(0.02, 0.5);
    server.noise = random.between(0, 0.2);
    server.answer_is_defined = random.below(2) == 0;
    for (Times &times : tenants) {
        times.push_back(random.magnitude(1, 500));
        while (times.size() < server.plans.size())
            times.push_back(times[0] * random.magnitude(1.0 / 30, 30));
    }
}

void Traffic::slow_rivals() {
    for (Times &times : tenants)
        for (size_t plan = 1; plan < times.size(); plan++)
            times[plan] = times[0] * random.magnitude(1, 30);
}

Tally Traffic::call() {
    calls++;
    server.constants = constants_ == Constants::kSame ? 1
                       : constants_ == Constants::kFresh
                           ? calls
                           : static_cast<int>(random.magnitude(1, recurring_constants));
    const bool is_told = constants_ == Constants::kRecurring;
    const Times &times =
        tenants[is_told ? server.constants % tenants.size() : random.below(tenants.size())];
    for (size_t plan = 0; plan < times.size(); plan++)
        server.plans[plan].ms = times[plan];
    had_new_constants = server.memory().variant.calls == 0;
    return server.call();
}

std::ostream &operator<<(std::ostream &out, Constants constants) {
    return out << std::array{"Same", "Recurring", "Fresh"}.at(static_cast<size_t>(constants));
}

std::ostream &operator<<(std::ostream &out, const Traffic &traffic) {
    const Server &server = traffic.server;
    out.precision(4);
    out << "call " << traffic.calls << ", constants " << server.constants << ", planning "
        << server.planning_ms << ", noise " << server.noise << ", cost/ms";
    for (const Script &script : server.plans)
        out << " " << script.cost << "/" << script.ms;
    return out;
}

std::ostream &operator<<(std::ostream &out, const Tally &tally) {
    out.precision(4);
    out << "took " << tally.elapsed_ms;
    print_trials(out, "check", tally.checked);
    out << "; ran " << std::array{"default ", "own ", "lent "}.at(tally.origin) << tally.plan;
    print_trials(out, "rescue", tally.rescue);
    return out;
}

} // namespace margin::test
