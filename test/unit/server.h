// A server with one statement, whose plans and run times are scripted. It stands in for the shim:
// it does what the core says, on a clock of its own.
#pragma once

#include "plans.h"

#include "border/feedback.h"
#include "border/store.h"

#include <map>
#include <optional>
#include <string>

namespace margin::test {

// Resolve, with fixed bounds, checking everything, and with ample budgets.
MarginSettings plain_settings();

// Plan 0 joins six tables by their indexes, and plan n uses another index on the nth. So forbidding
// each decision in turn finds them all, and they read the same number of pages.
Tree numbered_plan(size_t number);

struct Script {
    double cost;
    double ms;
    Tree tree{};        // empty: the numbered plan for its position
    double cold_ms = 0; // the extra time of reading pages that only this plan needs
    double real_ms = 0; // if not 0, its time outside trials
    double buffers = 10;
    double reads = 0; // of every run, as for a table larger than the cache
    bool fails = false;
    bool exists = true;
};

struct Trial {
    size_t plan;
    double allowance_ms;
    MarginTrial run;
};

struct Checked {
    MarginCheckResult result{};
    MarginAudit audit{};
    std::vector<size_t> plans; // of each candidate
    std::vector<MarginCandidate> candidates;
    std::vector<std::string> differences;
    std::vector<MarginRecipe> recipes;
    std::vector<Trial> trials;

    [[nodiscard]] MarginOutcome outcome() const;
    [[nodiscard]] MarginOutcome alarm() const;
    [[nodiscard]] MarginObstacle obstacle() const;
    [[nodiscard]] size_t chosen() const { return plans.at(result.chosen); }
    [[nodiscard]] size_t rival() const { return plans.at(result.rival); }
    [[nodiscard]] const MarginCandidate &candidate(size_t plan) const;
    [[nodiscard]] int trials_of(size_t plan) const;
};

// What some calls of the statement came to.
struct Tally {
    size_t plan = 0; // of the last call
    MarginOrigin origin = MARGIN_PLANNER;
    int checks = 0;
    int plannings = 0;
    int trials = 0;
    int switches = 0; // from one plan to another
    double trial_ms = 0;
    double most_trial_ms = 0; // in one call
    double run_ms = 0;
    double saved_ms = 0;
    std::vector<MarginMoveKind> moves; // of the last call
    MarginSkip skip = MARGIN_SKIP_NONE;
    MarginLesson lesson{};
};

class Server {
public:
    explicit Server(std::vector<Script> scripts, unsigned seed = 1);

    // Plans and executes the statement.
    Tally call(int times = 1);
    // One check, whether or not it is due. It leaves the store as it is.
    Checked check(MarginPurpose purpose = MARGIN_DECIDE);
    bool commit(const Checked &checked);
    // Executes a plan that was made earlier.
    MarginLesson execute(size_t plan, MarginOrigin origin);

    // The statement is checked once it has run long, as under the default settings.
    void check_only_when_slow();

    [[nodiscard]] MarginCall facts() const;
    [[nodiscard]] MarginMemory memory() const;
    [[nodiscard]] MarginVariant &variant() { return variants_.at(constants); }
    [[nodiscard]] MarginState state() { return static_cast<MarginState>(variant().choice.state); }
    [[nodiscard]] uint32_t shape(size_t plan) const { return described_.at(plan).shape(); }

    std::vector<Script> plans;
    MarginSettings settings = plain_settings();
    MarginObstacle obstacle = MARGIN_NO_OBSTACLE;
    double allowance_ms = 1e9;
    bool offline = false;
    bool generic = false; // the default is plan 0, whatever it costs, and no rival can be
    uint32_t user_forbidden = 0;
    uint32_t schema = 1;
    uint64_t constants = 1;
    double planning_ms = 0.02;
    double noise = 0;   // each run takes up to this share longer
    double cold_ms = 0; // the extra time of reading pages that all plans need
    MarginEnding ending = MARGIN_FINISHED;
    bool stops_early = false;
    MarginCall around{};          // but for what obstacle and allowance_ms say
    MarginExecution plan_facts{}; // what executions say of their plan
    bool is_cheap = false;
    bool may_read = true;
    bool offers_inexact = false;
    MarginSkip stock_skip = MARGIN_SKIP_NONE;
    MarginSkip check_fails = MARGIN_SKIP_NONE;
    MarginObstacle queued = MARGIN_QUEUED;

    MarginRole role{};
    MarginClass class_{};

private:
    [[nodiscard]] std::optional<size_t> cheapest(const MarginRecipe &recipe) const;
    [[nodiscard]] size_t default_plan() const { return generic ? 0 : cheapest({}).value(); }
    [[nodiscard]] MarginSight sight_of(size_t plan) const;
    [[nodiscard]] MarginObstacle hazard() const;
    [[nodiscard]] MarginPlanned planned(std::optional<size_t> plan) const;
    MarginTrial run(size_t plan, double warm_ms, double limit_ms);
    Checked check(MarginPurpose purpose, const MarginMove &terms);
    void make_moves(Tally &tally);

    std::vector<Plan> described_;
    std::vector<std::vector<MarginRule>> decisions_;
    std::map<uint64_t, MarginVariant> variants_;
    Random random_;
    int64_t now_ = 1'000'000;
    double last_run_ms_ = 0;
};

} // namespace margin::test
