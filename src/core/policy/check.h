// One check of one statement, from the search to the conclusion. It does no work itself: it says
// what to plan or try next, and is told what came of it.
#pragma once

#include "core/plan/words.h"
#include "core/policy/conclusion.h"
#include "core/policy/rescue.h"
#include "core/race/answers.h"
#include "core/race/field.h"

#include <bitset>
#include <deque>
#include <string>

namespace margin {

class Check {
public:
    explicit Check(const MarginCheckInput &input);
    Check(const Check &) = delete;
    Check &operator=(const Check &) = delete;
    Check(Check &&) = delete;
    Check &operator=(Check &&) = delete;
    ~Check() = default;

    MarginStep next();
    int planned(const MarginPlan *plan, double ms);
    void weighed(size_t candidate, uint32_t risks);
    void paused(const MarginPause &pause);
    void halt(MarginObstacle why) { halt_ = why; }
    [[nodiscard]] MarginLead lead() const;
    void saw_schema(uint32_t schema) { input_.sight.schema = schema; }
    void planning_blocked(double ms);
    void tried(const MarginTrial &trial);

    [[nodiscard]] const MarginCheckResult &result() const { return result_; }
    [[nodiscard]] const Candidates &candidates() const { return field_.candidates(); }
    MarginCandidate describe(size_t index);

private:
    [[nodiscard]] bool surveys() const { return input_.purpose >= MARGIN_MEASURE; }
    void seek_incumbent(std::vector<Field::Known> &expected);
    void weigh_jit();
    [[nodiscard]] std::optional<size_t> incumbent() const;
    MarginStep next_step_without_jit();
    MarginStep next_rescue_step();
    void expect_known_plans();
    void trust_if_far_cheaper(Candidate &rival) const;
    void note_turn(const Candidate &candidate, bool finishes, double ms);

    void apply_bar();
    void bar_overruns();
    bool disqualify(size_t rival);
    bool disqualify_all();
    bool set_aside(size_t winner);
    [[nodiscard]] MarginObstacle barrier() const;
    [[nodiscard]] std::optional<size_t> unproven_winner() const;
    [[nodiscard]] bool insists_on_proof() const;
    [[nodiscard]] std::optional<Heat> proof() const;
    [[nodiscard]] Bounds bounds() const;
    [[nodiscard]] std::vector<Heat> heats() const;
    [[nodiscard]] double whole_budget_ms() const;
    [[nodiscard]] double budget_left_ms() const;
    [[nodiscard]] double credit_left_ms() const;
    [[nodiscard]] double reads_left() const;
    [[nodiscard]] double readers() const;
    [[nodiscard]] MarginStep with_most_reads(MarginStep step) const;
    std::optional<MarginStep> next_trial();
    std::optional<MarginStep> next_survey();
    bool search_on();

    void finish();

    MarginCheckInput input_;
    MarginMemory memory_; // with what no longer holds taken out
    Aliases aliases_;
    Field field_;
    Contest contest_;
    std::optional<MarginOutline> incumbent_;
    MarginCompiled in_vain_{};               // the running plan's JIT, if it was
    std::optional<MarginRecipe> uncompiled_; // all that this check has to plan, if set
    Answers answers_;
    std::optional<Rescue> rescue_; // which then says what is paid for, and when
    std::bitset<MARGIN_MAX_CANDIDATES> had_proof_run_;
    Heat heat_{}; // the trial under way
    MarginObstacle obstacle_;
    MarginObstacle halt_ = MARGIN_NO_OBSTACLE; // what has ended the race for this execution
    double needed_ms_ = 0;
    double worked_ms_ = 0; // in trials, without waits for a CPU, as credit is counted
    double default_reads_ = 0;
    double rivals_reads_ = 0; // that may have pushed other pages out
    MarginCheckResult result_{};
    std::deque<std::string> words_;
    MarginMemory remembered_; // as it was before the check
};

} // namespace margin
