// The scripted server's pauses, which follow shim/driver/rescue.c call for call.
#include "server.h"

#include "border/rescue.h"

#include <algorithm>
#include <stdexcept>

namespace margin::test {

class Server::Rescue {
public:
    Rescue(Server &server, MarginExecution &execution, Tally &tally)
        : server_(server), execution_(execution), tally_(tally), checked_(tally.rescue),
          memory_(server.memory()),
          running_{execution.origin, execution.shape, execution.band, execution.cost, 0, {}} {}

    // Nothing, if the plan is not to be paused again.
    [[nodiscard]] std::optional<double> due_ms() const {
        const double loop_at_ms = server_.plans[tally_.plan].loop_at_ms;
        return due_ms_ && ran_ms_ < loop_at_ms ? std::min(*due_ms_, loop_at_ms) : due_ms_;
    }

    void pause() {
        running_.ran_ms = ran_ms_ = execution_.ms;
        const Script &script = server_.plans[tally_.plan];
        if (script.loop_at_ms > 0 && ran_ms_ >= script.loop_at_ms)
            running_.outlook = {std::max(0.0, script.exaggeration * script.ms - ran_ms_),
                                script.blamed, 0, 0, script.belies_plan};
        running_.outlook.cost = script.early_cost;
        running_.outlook.hot = server_.hot;
        server_.at_pause();
        if (!had_turn_)
            memory_ = server_.memory();
        if (core_ || is_due())
            go_on(false);
    }

    void finish() {
        if (checked_.result.rescued)
            return take_over();
        const bool was_in_effect = is_in_effect();
        ran_ms_ = was_in_effect ? execution_.ms : ran_ms_;
        if (core_ && due_ms_ && (checked_.result.searched || was_in_effect))
            go_on(true);
        execution_.outran_rivals = checked_.result.trials > 0 && !execution_.was_outrun;
    }

private:
    [[nodiscard]] bool is_in_effect() const { return ran_ms_ >= server_.first_effect_ms; }

    bool is_due() {
        const MarginCall call = server_.facts();
        const MarginRescueBudget budget =
            margin_rescue_budget(&server_.settings, &call, &memory_, &running_);
        tally_.hindrance = budget.hindrance;
        move_.settings = server_.settings;
        move_.occasion = budget.occasion;
        due_ms_ =
            budget.hindrance == MARGIN_NO_HINDRANCE ? std::optional(budget.due_ms) : std::nullopt;
        return due_ms_ && *due_ms_ <= ran_ms_;
    }

    bool begin_check() {
        if (server_.hazard() != MARGIN_NO_OBSTACLE)
            return false;
        running_.shape = execution_.shape = server_.shape(tally_.plan);
        core_ = server_.begin_check(MARGIN_RESCUE, move_, memory_, server_.sight_of(tally_.plan),
                                    running_);
        return true;
    }

    void go_on(bool has_ended) {
        due_ms_.reset();
        tally_.hindrance = MARGIN_UNSAFE_TO_TRY;
        if (!core_ && !begin_check())
            return;
        const MarginPause pause{ran_ms_,
                                has_ended        ? MARGIN_ENDED
                                : is_in_effect() ? MARGIN_IN_EFFECT
                                                 : MARGIN_REPLACEABLE,
                                !server_.others_search,
                                server_.facts(),
                                had_turn_ ? nullptr : &memory_.class_,
                                running_.outlook,
                                0,
                                server_.waiting_share * ran_ms_,
                                false};
        had_turn_ = !server_.others_search;
        margin_check_paused(core_.get(), &pause);
        const MarginStep step = server_.continue_check(core_.get(), checked_, ran_ms_);
        if (checked_.result.is_to_commit)
            server_.commit(checked_);
        record_pause();
        execution_.was_outrun = checked_.result.outran;
        tally_.hindrance = MARGIN_NONE_FINISHED;
        if (step.action == MARGIN_RESUME)
            due_ms_ = step.allowance_ms;
    }

    [[nodiscard]] double answer_ms() const {
        const bool has_answer = checked_.result.rescued && !checked_.trials.empty() &&
                                checked_.trials.back().run.ending == MARGIN_FINISHED;
        return has_answer ? checked_.trials.back().run.elapsed_ms : 0;
    }

    void record_pause() {
        const MarginCheckResult &result = checked_.result;
        const double tried_ms = result.trial_ms - answer_ms() - tried_ms_;
        const double searched_ms = result.search_ms - searched_ms_;

        execution_.turns_ms += result.learning_ms;
        tried_ms_ += tried_ms;
        searched_ms_ += searched_ms;
        tally_.learning_ms += searched_ms + tried_ms;
        if (!result.is_routine) {
            server_.spent_.searched_ms += searched_ms;
            server_.spent_.tried_ms += tried_ms;
        }
        server_.class_.last_seen = server_.now_; // the store adds the class
        margin_record_rescue(&server_.class_, &result, ran_ms_ + running_.outlook.left_ms, true);
    }

    void take_over() {
        execution_.was_rescued = true;
        execution_.rescuer = server_.shape(checked_.chosen());
        execution_.by_default = checked_.result.chosen == 0 && execution_.origin != MARGIN_PLANNER;
        execution_.trial_ms = checked_.result.rescuer.ms;
        execution_.answer_ms = answer_ms();
        execution_.outlook = running_.outlook;
        execution_.ending = MARGIN_CUT_OFF;
        execution_.wants_sizes = false;
        tally_.rescues++;
        tally_.rescuer = checked_.chosen();
        tally_.hindrance = MARGIN_NO_HINDRANCE;
        const Script &script = server_.plans[checked_.chosen()];
        if (answer_ms() > 0 && script.real_ms == 0)
            return;
        execution_.answer_ms =
            server_.draw_ms(checked_.chosen(), script.real_ms > 0 ? script.real_ms : script.ms);
        server_.pass(execution_.answer_ms);
    }

    Server &server_;
    MarginExecution &execution_;
    Tally &tally_;
    Checked &checked_;
    MarginMemory memory_;
    MarginRunning running_;
    MarginMove move_{};
    Core core_{nullptr, margin_check_end};
    std::optional<double> due_ms_ =
        server_.probes_next_ && execution_.origin != MARGIN_PLANNER ? 0 : MARGIN_FIRST_PAUSE_MS;
    double ran_ms_ = 0;   // at the last pause
    double tried_ms_ = 0; // as far as it has been recorded
    double searched_ms_ = 0;
    bool had_turn_ = false;
};

void Server::run_guarded(double whole_ms, MarginExecution &execution, Tally &tally) {
    constexpr int kMostPauses = 1000;
    Rescue rescue(*this, execution, tally);
    for (int pauses = 0; rescue.due_ms().value_or(whole_ms) < whole_ms; pauses++) {
        if (pauses > kMostPauses)
            throw std::runtime_error("the rescue does not end");
        run_until(rescue.due_ms().value_or(0), whole_ms, tally.plan, execution);
        rescue.pause();
    }
    if (!tally.rescue.result.rescued)
        run_until(whole_ms, whole_ms, tally.plan, execution);
    rescue.finish();
}

} // namespace margin::test
