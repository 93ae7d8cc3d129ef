// A server with one statement, whose plans and run times are scripted. It stands in for the shim:
// it does what the core says, on a clock of its own.
#pragma once

#include "plans.h"

#include "border/feedback.h"
#include "border/pins.h"
#include "border/store.h"

#include <functional>
#include <limits>
#include <map>
#include <memory>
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

    uint32_t rewrites = 0; // only a recipe that has these gives it
    uint32_t risks = 0;    // a set of MarginRisk, besides that it is another plan
    bool cuts_tie = false;
    double early_cost =
        0; // if not 0, it counts on stopping early, and its rows so far cost this much
    double loop_at_ms = 0; // if not 0, from then on it shows that it loops, and what it has left
    uint32_t blamed = bit(MARGIN_NO_NESTED_LOOP);
    double exaggeration = 1; // of its time, in what it shows
    bool belies_plan = true;
};

struct Trial {
    size_t plan;
    double allowance_ms;
    MarginTrial run;
    double paused_at_ms = 0; // in a rescue
    size_t plannings = 0;    // of its check, so far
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
    int rescues = 0;
    int timeouts = 0;
    double trial_ms = 0;
    double most_trial_ms = 0; // in one call
    double run_ms = 0;        // with that of plans that rescued
    double saved_ms = 0;
    double lost_ms = 0;
    double learning_ms = 0; // searches, and trials that did not answer, in checks and rescues
    double elapsed_ms = 0;  // all that the caller waited
    double worker_ms = 0;
    int jobs = 0;
    std::vector<MarginMoveKind> moves; // of the last call
    MarginSkip skip = MARGIN_SKIP_NONE;
    MarginLesson lesson{};

    // Of the last call too.
    Checked checked; // before it ran
    Checked rescue;
    std::optional<size_t> rescuer;
    MarginHindrance hindrance = MARGIN_NO_HINDRANCE;

    MarginSafeguard safeguard = MARGIN_NO_SAFEGUARD;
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

    // The operator's word on these constants. Without an order, their verdict is pinned.
    bool pin(std::optional<MarginPinOrder> order = std::nullopt);
    bool undo(MarginUndo word);

    // The statement is checked once it has run long, as under the default settings.
    void check_only_when_slow();
    // The extension's defaults, with mode = resolve.
    void use_default_settings();

    [[nodiscard]] MarginCall facts() const;
    [[nodiscard]] MarginMemory memory() const;
    // That of these constants, or their pin.
    [[nodiscard]] MarginVariant &variant() {
        return (pins_.count(constants) > 0 ? pins_ : variants_).at(constants);
    }
    [[nodiscard]] MarginState state() { return static_cast<MarginState>(variant().choice.state); }
    [[nodiscard]] uint32_t shape(size_t plan) const { return described_.at(plan).shape(); }

    std::vector<Script> plans;
    MarginSettings settings = plain_settings();
    MarginObstacle obstacle = MARGIN_NO_OBSTACLE;
    double allowance_ms = 1e9;
    bool offline = false;
    bool generic = false; // the default is plan 0, whatever it costs, and no rival can be
    uint32_t user_forbidden = 0;
    uint32_t nominated = 0; // rewrites
    uint32_t required = 0;
    uint32_t schema = 1;
    uint64_t constants = 1;
    uint32_t session = 0; // its custom settings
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
    bool has_worker = false; // which does its job between two calls
    bool can_pause = true;
    bool others_search = false; // another connection has the turn in a rescue
    std::function<void()> at_pause = [] {};
    bool answer_is_defined = false;
    double timeout_ms = 0; // for each call; 0 for none
    double first_effect_ms =
        std::numeric_limits<double>::infinity(); // when a plan writes its first row
    double waiting_share = 0; // of a plan's run, in which its leader waits for workers
    MarginRelations hot = 0;  // where a plan is when it is paused

    MarginRole role{};
    MarginClass class_{};

private:
    class Rescue; // in server_rescue.cpp
    struct Timeout {};
    using Core = std::unique_ptr<MarginCheck, decltype(&margin_check_end)>;

    // What the call under way has taken so far.
    struct Spent {
        double elapsed_ms = 0;
        double searched_ms = 0;
        double tried_ms = 0;
    };

    [[nodiscard]] std::optional<size_t> cheapest(const MarginRecipe &recipe,
                                                 const MarginOutline *enforced = nullptr) const;
    [[nodiscard]] size_t default_plan() const { return generic ? 0 : cheapest({}).value(); }
    [[nodiscard]] MarginSight sight_of(size_t plan) const;
    [[nodiscard]] MarginObstacle hazard() const;
    [[nodiscard]] uint32_t risks_of(size_t plan) const;
    [[nodiscard]] MarginPlanned planned(std::optional<size_t> plan) const;
    [[nodiscard]] MarginExecution execution_of(size_t plan, MarginOrigin origin) const;
    double draw_ms(size_t plan, double warm_ms);
    void pass(double ms); // throws Timeout
    MarginTrial run(size_t plan, double whole_ms, double limit_ms, double most_reads = 0);
    Core begin_check(MarginPurpose purpose, const MarginMove &move, const MarginMemory &known,
                     const MarginSight &sight, const MarginRunning &paused);
    MarginStep continue_check(MarginCheck *core, Checked &checked, double paused_at_ms);
    Checked check(MarginPurpose purpose, const MarginMove &move);
    void check_in_call(const MarginMove &move, Tally &tally);
    MarginObstacle queue();
    void work(Tally &tally);
    MarginMove make_moves(Tally &tally);
    void run_until(double until_ms, double whole_ms, size_t plan, MarginExecution &execution);
    void run_guarded(double whole_ms, MarginExecution &execution, Tally &tally);
    void execute(const MarginMove &move, Tally &tally);
    MarginLesson teach(MarginExecution execution);

    std::vector<Plan> described_;
    std::vector<std::vector<MarginRule>> decisions_;
    std::map<uint64_t, MarginVariant> variants_;
    std::map<uint64_t, MarginVariant> pins_;
    Random random_;
    int64_t now_ = 1'000'000;
    Spent spent_;
    bool probes_next_ = false;
    bool has_job_ = false;
    bool times_default_ = false;
};

} // namespace margin::test
