// What happens to a statement now. It keeps no state: the situation holds all that has been done.
#include "border/route.h"

#include "border/pins.h"
#include "border/rescue.h"
#include "border/safety.h"
#include "core/memory/bands.h"
#include "core/memory/known_plans.h"
#include "core/plan/outline.h"
#include "core/plan/safety.h"
#include "core/policy/account.h"
#include "core/policy/budget.h"
#include "core/policy/compiling.h"
#include "core/policy/moves.h"
#include "core/policy/patience.h"
#include "core/policy/pinned_plan.h"
#include "core/policy/schedule.h"

#include <optional>

namespace margin {
namespace {

using Move = std::optional<MarginMove>;

bool is_put_off(MarginSkip skip) {
    return skip == MARGIN_SKIP_BUDGET_SPENT || skip == MARGIN_SKIP_LEARNING_SHARE;
}

// Each step returns a move, or nothing to leave the statement to the next step.
class Router {
public:
    explicit Router(const MarginSituation &situation)
        : at_(situation), memory_(*situation.memory), variant_(memory_.variant),
          budget_(budget_of(situation.settings, situation.call, memory_, situation.stock,
                            worker_has_refused())) {}

    MarginMove next() {
        for (const auto step :
             {&Router::follow_own_choice, &Router::plan_stock, &Router::check, &Router::stand_in})
            if (const Move move = (this->*step)())
                return *move;
        return run(own_holds() ? MARGIN_OWN_CHOICE : MARGIN_PLANNER, variant_);
    }

private:
    [[nodiscard]] bool did(MarginMoveKind kind) const { return has_made(at_, kind); }

    [[nodiscard]] bool worker_has_refused() const {
        return did(MARGIN_QUEUE) && at_.queued != MARGIN_QUEUED;
    }

    [[nodiscard]] bool own_holds() const {
        return did(MARGIN_PLAN_OWN) && at_.own.skip == MARGIN_SKIP_NONE &&
               choice_holds(variant_, at_.own.sight) &&
               margin_safeguard(at_.own.risks) != MARGIN_NEEDS_PIN;
    }

    [[nodiscard]] bool choice_failed() const { return did(MARGIN_PLAN_OWN) && !own_holds(); }

    // Keeping or finding again the plan that has been running cannot wait.
    [[nodiscard]] bool is_urgent() const {
        return choice_failed() ||
               (default_moved(variant_, at_.stock.sight) &&
                (!budget_.occasion.is_paced || balance_ms(at_.settings, memory_.class_) >= 0));
    }

    // That takes two plannings and no trial, so it need not be earned.
    [[nodiscard]] bool is_to_drop_jit(const MarginSight &sight) const {
        if (at_.call.keeps_jit || compiled_in_vain(at_.settings, memory_, sight) == nullptr)
            return false;
        if (!budget_.occasion.may_steer)
            return memory_.has_variant && variant_.finding.outcome != MARGIN_MEASURED;
        return memory_.has_variant ? variant_.choice.state != MARGIN_REJECTED &&
                                         variant_.calls >= variant_.rest_until_call
                                   : !band_lends(*find_band(memory_.class_, sight.band));
    }

    [[nodiscard]] bool is_due(const MarginSight *sight) const {
        const bool has_moved = sight != nullptr && default_moved(variant_, *sight);
        return (has_moved || !budget_.awaits_worker) &&
               check_is_due(budget_.settings, memory_, budget_.occasion, sight);
    }

    [[nodiscard]] const MarginVariant *other(uint64_t key) const {
        return at_.other_key == key ? at_.other : nullptr;
    }

    [[nodiscard]] Move recall(uint64_t key) const {
        MarginMove move = move_to(MARGIN_RECALL);
        move.variant_key = key;
        return key == 0 || did(MARGIN_RECALL) ? std::nullopt : Move(move);
    }

    [[nodiscard]] MarginMove end(MarginMoveKind kind, MarginSkip skip) const {
        MarginMove move = move_to(kind);
        move.skip = skip;
        const MarginClass &class_ = memory_.class_;
        move.planning_ms = at_.stock.ms;
        move.outline = at_.stock.outline;
        move.statistics = at_.stock.sight.statistics;
        move.adds_class = is_put_off(skip) && !memory_.has_class;
        move.stays_in_session = worker_has_refused() && !did(MARGIN_CHECK);
        move.has_note = did(MARGIN_PLAN_STOCK) && (memory_.has_class || move.adds_class) &&
                        (class_.planning_ms == 0 || move.stays_in_session ||
                         (class_.ran_long != 0 && !is_put_off(skip)) ||
                         (move.outline.shape != 0 &&
                          !was_made_under(class_.known, move.outline.shape, move.statistics)));
        return move;
    }

    [[nodiscard]] MarginSafeguard loan_safeguard() const {
        return safeguard_for_loan(at_.lent.risks,
                                  at_.settings.rescues && memory_.class_.is_irrevocable == 0);
    }

    [[nodiscard]] MarginMove run(MarginOrigin origin, const MarginVariant &record) const {
        MarginMove move = end(MARGIN_RUN, put_off_);
        move.origin = move.made_as = origin;
        move.record = &record;
        move.variant_key = memory_.variant_key;
        move.planners = did(MARGIN_PLAN_STOCK) ? at_.stock.sight : variant_.sight;
        move.wants_sizes = &record != at_.other && record.wants_sizes != 0;

        if (origin != MARGIN_PLANNER) {
            const bool is_loan = origin == MARGIN_LENT_CHOICE;
            move.risks = is_loan                 ? at_.lent.risks
                         : at_.check_chose_rival ? at_.checked_risks
                                                 : at_.own.risks;
            move.safeguard = is_loan ? loan_safeguard() : margin_safeguard(move.risks);
            move.patience_ms = patience_for_rehearsal_ms(memory_, record, move);
            move.without_workers = margin_runs_without_workers(&record.choice);
            move.is_doomed = is_doomed(at_.call, memory_);
            move.is_read_in_parts = memory_.class_.reading == MARGIN_READS_IN_PARTS;
        }
        move.alarm = record.alarm;
        // What kept the trials from running then may have passed.
        if (move.alarm.outcome == MARGIN_UNDECIDED && move.alarm.obstacle < MARGIN_CURSOR)
            move.alarm.obstacle = budget_.occasion.obstacle != MARGIN_NO_OBSTACLE
                                      ? budget_.occasion.obstacle
                                      : MARGIN_NOT_WORTH_IT;
        return move;
    }

    // A settled statement is planned once, unless stock's plan might return other rows or be
    // needed.
    Move follow_own_choice() {
        if (!budget_.occasion.may_steer || !margin_choice_is_in_use(&budget_.settings, &variant_))
            return std::nullopt;
        if (!did(MARGIN_PLAN_OWN))
            return planning_of(MARGIN_PLAN_OWN, variant_.choice);
        if (!own_holds() || at_.own.offers_inexact ||
            (at_.own.calls_for_default && !did(MARGIN_PLAN_STOCK)) ||
            is_to_drop_jit(variant_.sight) ||
            (budget_.has_time && budget_.has_earned && is_due(nullptr)))
            return std::nullopt;
        return run(MARGIN_OWN_CHOICE, variant_);
    }

    Move plan_stock() {
        if (!did(MARGIN_PLAN_STOCK))
            return move_to(MARGIN_PLAN_STOCK);
        if (at_.stock.skip != MARGIN_SKIP_NONE)
            return end(MARGIN_LEAVE_ALONE, at_.stock.skip);
        // A known statement keeps its record however busy the machine is just now.
        if (!memory_.has_variant && at_.stock.ms * kFewestPlannings > at_.settings.search_budget_ms)
            return end(MARGIN_LEAVE_ALONE, MARGIN_SKIP_PLANNING_TOO_SLOW);
        return std::nullopt;
    }

    Move check() {
        if (did(MARGIN_CHECK))
            return after_check();
        const bool drops_jit = is_to_drop_jit(at_.stock.sight);
        if (!did(MARGIN_VET) && !choice_failed() && !drops_jit && !is_due(&at_.stock.sight))
            return std::nullopt;
        const bool needs_no_time = budget_.by_worker && !is_urgent() && !drops_jit &&
                                   budget_.occasion.obstacle == MARGIN_NO_OBSTACLE &&
                                   at_.hazard == MARGIN_NO_OBSTACLE && !worker_has_refused() &&
                                   variant_.offline_obstacle == MARGIN_NO_OBSTACLE;
        if (!budget_.has_time && !needs_no_time)
            return put_off(MARGIN_SKIP_BUDGET_SPENT);
        if (!budget_.has_earned && !is_urgent() && !drops_jit)
            return put_off(MARGIN_SKIP_LEARNING_SHARE);
        if (!did(MARGIN_VET))
            return move_to(MARGIN_VET);
        if (!at_.may_read)
            return end(MARGIN_LEAVE_ALONE, MARGIN_SKIP_NO_PERMISSION);

        MarginObstacle obstacle = budget_.occasion.obstacle;
        if (obstacle != MARGIN_OBSERVING && at_.hazard != MARGIN_NO_OBSTACLE)
            obstacle = at_.hazard;
        return obstacle == MARGIN_NO_OBSTACLE && budget_.by_worker && !drops_jit
                   ? send_to_worker()
                   : check_here(obstacle);
    }

    Move send_to_worker() {
        if (is_urgent())
            return check_here(MARGIN_QUEUED);
        if (variant_.offline_obstacle != MARGIN_NO_OBSTACLE)
            return check_here(static_cast<MarginObstacle>(variant_.offline_obstacle));
        if (!did(MARGIN_QUEUE))
            return move_to(MARGIN_QUEUE);
        return at_.queued == MARGIN_QUEUED ? std::nullopt : check_here(at_.queued);
    }

    [[nodiscard]] Move check_here(MarginObstacle obstacle) const {
        MarginMove move = move_to(MARGIN_CHECK);
        move.settings = budget_.settings;
        move.occasion = budget_.occasion;
        move.occasion.obstacle =
            obstacle == MARGIN_NO_OBSTACLE && at_.settings.mode != MARGIN_RESOLVE ? MARGIN_OBSERVING
                                                                                  : obstacle;
        move.occasion.spare_ms = budget_.spare_ms;
        move.choice_failed = choice_failed();
        return move;
    }

    Move after_check() {
        if (at_.checked != nullptr)
            return run(at_.check_chose_rival ? MARGIN_OWN_CHOICE : MARGIN_PLANNER, *at_.checked);
        if (at_.unchecked == MARGIN_SKIP_BUSY || own_holds())
            return put_off(at_.unchecked);
        return end(MARGIN_LEAVE_ALONE, at_.unchecked);
    }

    Move put_off(MarginSkip why) {
        put_off_ = why;
        return std::nullopt;
    }

    // New constants with no check of their own take their band's outcome, and perhaps its verdict.
    // So do those that only wait for their race, unless the planner's plan has served them.
    Move stand_in() {
        const bool only_waits = variant_.raced == 0 && variant_.choice.state == MARGIN_NO_CHOICE &&
                                variant_.runs.calls == variant_.runs.rescued;
        const MarginBand *band = find_band(memory_.class_, at_.stock.sight.band);
        if (memory_.has_variant && !(only_waits && band != nullptr && band_lends(*band)))
            return std::nullopt;
        const uint64_t key = band != nullptr ? band->sample : 0;
        const MarginVariant *sample = other(key);
        if (band == nullptr || sample == nullptr) {
            put_off(put_off_ != MARGIN_SKIP_NONE ? put_off_ : MARGIN_SKIP_BELOW_THRESHOLDS);
            return recall(key);
        }
        const bool lends = budget_.occasion.may_steer && band_lends(*band) &&
                           margin_is_verdict(sample->choice.state) &&
                           (can_be_risked(at_.call, memory_.class_, band->usual_winner_ms) ||
                            is_doomed(at_.call, memory_));
        if (lends && !did(MARGIN_PLAN_LENT))
            return planning_of(MARGIN_PLAN_LENT, sample->choice);
        const bool steers = lends && at_.lent.skip == MARGIN_SKIP_NONE &&
                            at_.lent.sight.shape == sample->choice.outline.shape &&
                            loan_safeguard() != MARGIN_NEEDS_PIN;
        if (memory_.has_variant && !steers)
            return std::nullopt;
        MarginMove move = run(steers ? MARGIN_LENT_CHOICE : MARGIN_PLANNER, *sample);
        move.variant_key = key;
        return move;
    }

    const MarginSituation &at_;
    const MarginMemory &memory_;
    const MarginVariant &variant_;
    Budget budget_;
    MarginSkip put_off_ = MARGIN_SKIP_NONE;
};

} // namespace

// A pin keeps its verdict's time, but not its grounds.
extern "C" bool margin_runs_without_workers(const MarginChoice *choice) {
    return choice->winner_ms > 0 &&
           ((choice->grounds == MARGIN_RESCUED && choice->winner_ms < MARGIN_SHORT_TURN_MS) ||
            (choice->grounds == MARGIN_BY_USER && choice->winner_ms < kGraceMs));
}

extern "C" void margin_note_planned(MarginClass *class_, const MarginMove *move) {
    if (class_->planning_ms == 0)
        class_->planning_ms = static_cast<float>(move->planning_ms);
    note_made(class_->known, move->outline, move->statistics);
    class_->stays_in_session |= move->stays_in_session ? 1 : 0;
    if (!is_put_off(move->skip))
        class_->ran_long = 0;
}

extern "C" MarginMove margin_route(const MarginSituation *situation) {
    // Some values of a generic plan may have a verdict.
    const bool may_be_steered = situation->awaits_values && situation->memory->class_.checks > 0;
    if (situation->is_cheap && !may_be_steered && situation->pin == nullptr &&
        is_unremarkable(situation->settings, *situation->memory))
        return move_to(MARGIN_RUN_QUIETLY);
    if (situation->awaits_values && situation->can_keep)
        return move_to(MARGIN_AWAIT_VALUES);
    return situation->pin != nullptr ? follow_pin(*situation) : Router(*situation).next();
}

} // namespace margin
