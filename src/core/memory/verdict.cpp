#include "core/memory/verdict.h"

#include "border/store.h"
#include "core/memory/runs.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace margin {
namespace {

// Each strike quadruples the wait for the next race, so that a verdict cannot flap.
void strike(MarginVariant &variant, MarginState state, MarginGrounds grounds, double barred_ms) {
    MarginChoice &choice = variant.choice;
    if (barred_ms > choice.replaced_ms) {
        variant.barred_shape = choice.outline.shape;
        variant.barred_ms = static_cast<float>(barred_ms);
    }
    variant.rest_until_call = variant.calls + (int64_t{2} << 2 * std::min(choice.strikes, 12U));
    if (choice.strikes++ == 0)
        variant.spent_ms /= 2; // the rivals that it hid get their turn
    retire(variant, state, grounds);
}

} // namespace

void adopt(MarginVariant &variant, MarginState state, MarginGrounds grounds,
           const MarginRecipe &recipe, const MarginOutline &outline, int64_t now) {
    MarginChoice &choice = variant.choice;
    choice.recipe = recipe;
    choice.outline = outline;
    choice.runs = {};
    choice.decided_at = now;
    choice.state = state;
    choice.grounds = grounds;
    choice.replaced_ms = choice.winner_ms = 0;
    choice.slow_runs = 0;
    choice.lapse = MARGIN_NO_LAPSE;
    variant.epoch++;
}

void retire(MarginVariant &variant, MarginState state, MarginGrounds grounds) {
    MarginChoice &choice = variant.choice;
    const bool was_verdict = choice.state != MARGIN_HELD && choice.state != MARGIN_PREFERRED;
    choice.state = was_verdict ? state : MARGIN_NO_CHOICE;
    choice.grounds = grounds;
    variant.best_ms = 0;
    variant.epoch++;
}

namespace {

// The plan must win again from scratch, and until then the tie is open.
void reopen_race(MarginVariant &variant) {
    for (MarginEvidence &evidence : variant.evidence)
        if (evidence.shape == variant.choice.outline.shape || evidence.shape == variant.sight.shape)
            evidence = {};
    variant.needed_ms = 1;
    for (MarginFinding *finding : {&variant.finding, &variant.alarm}) {
        if (finding->outcome == MARGIN_MEASURED) {
            // A withdrawal is no reason to warn about a rival outside the configured bound.
            finding->outcome = finding->margin <= finding->bound ? MARGIN_UNDECIDED : MARGIN_CLEAR;
            finding->obstacle = MARGIN_NOT_WORTH_IT;
        }
    }
}

void weigh(MarginVariant &variant, const MarginExecution &execution, bool raced_whole) {
    MarginChoice &choice = variant.choice;
    const double ms = execution.ms + execution.answer_ms;
    if (execution.was_rescued || execution.was_outrun)
        return strike(variant, MARGIN_WITHDRAWN, MARGIN_OVERTAKEN, ms);
    if (execution.ending == MARGIN_FAILED)
        return strike(variant, MARGIN_SUSPENDED, MARGIN_RAISED_ERROR,
                      std::numeric_limits<float>::max());
    if (execution.ending == MARGIN_GAVE_WAY)
        return strike(variant, MARGIN_WITHDRAWN, MARGIN_DEFAULT_ANSWERED, 0);
    if (execution.ending == MARGIN_CUT_OFF)
        return strike(variant, execution.timeout_ms > 0 ? MARGIN_WITHDRAWN : MARGIN_SUSPENDED,
                      MARGIN_WAS_CANCELED, ms);
    if (execution.stopped_early && raced_whole && choice.grounds == MARGIN_WON_TRIAL) {
        variant.stale = 1; // the race ran the plans to their end
        return retire(variant, MARGIN_SUSPENDED, MARGIN_READ_IN_PART);
    }
    if (choice.replaced_ms == 0 || !clearly_faster(choice.replaced_ms, ms)) {
        choice.slow_runs = 0;
        if (choice.state == MARGIN_PROBATION && choice.runs.calls >= kTellingCalls)
            choice.state = MARGIN_CONFIRMED;
        return;
    }
    // A confirmed verdict is allowed one more slow call, as after a restart with a cold cache.
    choice.slow_runs += is_far_slower(ms, choice.replaced_ms) ? 2 : 1;
    if (choice.slow_runs >= (choice.state == MARGIN_CONFIRMED ? 3 : 2))
        strike(variant, MARGIN_WITHDRAWN, MARGIN_RAN_SLOWER, ms);
}

bool release(MarginVariant &variant) {
    MarginChoice &choice = variant.choice;
    if (variant.finding.obstacle == MARGIN_REJECTED_BY_USER)
        variant.stale = 1;
    if (choice.state == MARGIN_REJECTED) {
        choice.state = MARGIN_WITHDRAWN;
        reopen_race(variant);
        variant.stale = 1;
    } else if (choice.state == MARGIN_PINNED) {
        const bool has_won = choice.replaced_ms > 0 && choice.winner_ms > 0;
        choice.state =
            has_won || choice.grounds == MARGIN_BY_USER ? MARGIN_PROBATION : MARGIN_NO_CHOICE;
        choice.runs = {};
        choice.lapse = MARGIN_NO_LAPSE;
        variant.stale = choice.state == MARGIN_NO_CHOICE ? 1 : variant.stale;
    } else {
        return false;
    }
    variant.epoch++;
    return true;
}

} // namespace

double judge(MarginVariant &variant, const MarginExecution &execution, bool raced_whole) {
    MarginChoice &choice = variant.choice;
    add_run(choice.runs, execution);
    const uint32_t state = choice.state;
    const bool saves = margin_is_verdict(state) && execution.ending == MARGIN_FINISHED;
    const double saved = execution.by_default || execution.ending == MARGIN_GAVE_WAY ? -execution.ms
                         : saves ? choice.replaced_ms - execution.ms
                                 : 0;
    (saved > 0 ? choice.saved_ms : choice.lost_ms) += std::abs(saved);
    if (state == MARGIN_PROBATION || state == MARGIN_CONFIRMED || state == MARGIN_HELD ||
        (state == MARGIN_PREFERRED &&
         (execution.ending == MARGIN_FAILED || execution.ending == MARGIN_GAVE_WAY))) {
        const uint32_t epoch = variant.epoch;
        weigh(variant, execution, raced_whole);
        if (variant.epoch != epoch)
            reopen_race(variant);
    }
    return saved;
}

extern "C" bool margin_undo(MarginVariant *variant, MarginUndo undo) {
    switch (undo) {
    case MARGIN_RELEASE:
        return release(*variant);
    case MARGIN_REJECT:
        if (variant->choice.state == MARGIN_NO_CHOICE)
            return false;
        retire(*variant, MARGIN_REJECTED, MARGIN_BY_USER);
        break;
    case MARGIN_REVOKE:
        variant->choice = {};
        variant->choice.grounds = MARGIN_BY_USER;
        variant->stale = 1;
        variant->epoch++;
        break;
    }
    return true;
}

extern "C" void margin_import(MarginVariant *variant, const MarginRecipe *recipe,
                              const MarginOutline *outline, double replaced_ms, double winner_ms,
                              int64_t now) {
    adopt(*variant, MARGIN_PROBATION, MARGIN_IMPORTED, *recipe, *outline, now);
    variant->choice.replaced_ms = static_cast<float>(replaced_ms);
    variant->choice.winner_ms = static_cast<float>(winner_ms);
}

} // namespace margin
