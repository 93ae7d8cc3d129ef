// Every field that is saved, with its tag, its wire type and the values that it may have.
// To save a new one, add a line with a new tag. Never reuse a tag or change its wire type.
#pragma once

#include "border/events.h"
#include "border/store.h"
#include "core/memory/wire.h"

#include <cfloat>

namespace margin::wire {

// Counts and timestamps are added and subtracted, and times become trials' allowances.
constexpr auto kCount = within<int64_t>(0, (int64_t{1} << 60U) - 1);
constexpr auto kTime = within<float>(0, FLT_MAX);

constexpr Number<uint32_t> below(uint32_t limit) {
    return within<uint32_t>(0, limit - 1);
}

template <typename Visit> void fields(Visit &visit, MarginVariantKey &key) {
    visit(1, kU32, key.class_.dbid);
    visit(2, kU32, key.class_.userid);
    visit(3, kU32, key.class_.caller);
    visit(4, kU32, key.class_.tables);
    visit(5, kU64, key.class_.queryid);
    visit(6, kU64, key.variant);
}

template <typename Visit> void fields(Visit &visit, MarginControl &control) {
    visit(1, kU32, control.dbid);
    visit(2, kU32, control.userid);
    visit(3, kU64, control.queryid);
    visit(4, within<uint64_t>(MARGIN_CONTROL_EXCLUDE, MARGIN_CONTROL_REJECT), control.kind);
    visit(5, kU64, control.first_queryid);
    visit(6, kU64, control.followed_queryid);
}

template <typename Visit> void fields(Visit &visit, MarginSavedEvent &event) {
    visit(1, kCount, event.at);
    visit(2, below(MARGIN_EVENT_KINDS), event.kind);
    visit(3, kU32, event.actor);
    visit(4, kF32, event.before_ms);
    visit(5, kF32, event.after_ms);
}

template <typename Visit> void fields(Visit &visit, MarginRole &role) {
    visit(1, kF64, role.samples);
    visit(2, kF64, role.log_scale);
    visit(3, kF64, role.spread);
    visit(4, kF64, role.bounds_raced);
    visit(5, kF64, role.gaps_found);
}

template <typename Visit> void fields(Visit &visit, MarginRuns &runs) {
    visit(1, kCount, runs.calls);
    visit(2, kF64, runs.total_ms);
    visit(3, kTime, runs.least_ms);
    visit(4, kF32, runs.last_ms);
    visit(5, kF32, runs.buffers);
    visit(6, kF32, runs.row_error);
    visit(7, kU32, runs.rescued);
    visit(8, kTime, runs.timed_out_ms);
}

template <typename Visit> void fields(Visit &visit, MarginRecent &recent) {
    visit(1, kU64, recent.variant);
    visit(2, kGroup, recent.runs);
}

template <typename Visit> void fields(Visit &visit, MarginCompiled &compiled) {
    visit(1, kTime, compiled.compile_ms);
    visit(2, kTime, compiled.total_ms);
    visit(3, kU32, compiled.shape);
}

template <typename Visit> void fields(Visit &visit, MarginBand &band) {
    visit(1, kU64, band.sample);
    visit(2, kCount, band.calls);
    visit(3, kI64, band.next_check);
    visit(4, kU32, band.key);
    visit(5, kU32, band.winner_shape);
    visit(6, kU32, band.wins);
    visit(7, kU32, band.strikes);
    visit(8, kF32, band.stake_share);
    visit(9, kF32, band.fastest_default_ms);
    visit(10, kF32, band.usual_default_ms);
    visit(11, kF32, band.usual_winner_ms); // up to 1.2 the slowest, which is a cautious start
    // 12 is retired.
    visit(13, kU32, band.checks);
    visit(14, kGroup, band.compiled);
    visit(15, kF64, band.total_ms);
    visit(16, kF64, band.raced_ms);
    visit(17, kF64, band.gained_ms);
}

template <typename Visit> void fields(Visit &visit, MarginSight &sight) {
    visit(1, kU32, sight.shape);
    visit(2, kU32, sight.schema);
    visit(3, kU32, sight.band);
    visit(4, kI32, sight.jit_flags);
    visit(5, kF64, sight.cost);
    visit(6, kU64, sight.statistics);
}

template <typename Visit> void fields(Visit &visit, MarginOutline &outline) {
    visit(1, list_of(kU64), outline.decisions);
    visit(2, kU32, outline.shape);
    visit(3, kF32, outline.cost);
    visit(4, list_of(kU64), outline.fine);
}

template <typename Visit> void fields(Visit &visit, MarginFinding &finding) {
    visit(1, below(MARGIN_OUTCOMES), finding.outcome);
    visit(2, below(MARGIN_OBSTACLES), finding.obstacle);
    visit(3, kF64, finding.margin);
    visit(4, kF64, finding.bound);
    visit(5, kF64, finding.cost);
    visit(6, kF64, finding.rival_cost);
    visit(7, kF64, finding.io_bytes);
    visit(8, kF64, finding.rival_io_bytes);
    visit(9, kF32, finding.penalty);
    visit(10, kF32, finding.rival_penalty);
    visit(11, kF32, finding.default_ms);
    visit(12, kF32, finding.rival_ms);
    visit(13, within<float>(0, 1), finding.discount);
}

template <typename Visit> void fields(Visit &visit, MarginRule &rule) {
    visit(1, kU64, rule.relations);
    visit(2, kU64, rule.target);
    visit(3, within<uint64_t>(0, MARGIN_RULE_KINDS - 1), rule.kind);
}

template <typename Visit> void fields(Visit &visit, MarginRecipe &recipe) {
    visit(1, below(1U << MARGIN_FAMILIES), recipe.families);
    visit(2, below(MARGIN_MAX_RULES + 1), recipe.rule_count);
    visit(3, list_of(kGroup, recipe.rule_count), recipe.rules);
}

template <typename Visit> void fields(Visit &visit, MarginKnownPlan &plan) {
    visit(1, kGroup, plan.recipe);
    visit(2, kGroup, plan.outline);
    visit(3, kTime, plan.ms);
    visit(4, kU32, plan.score);
    visit(5, kU32, plan.statistics);
    visit(6, kU32, plan.coexists);
    visit(7, kU32, plan.was_default);
}

template <typename Visit> void fields(Visit &visit, MarginPinLookup &lookup) {
    visit(1, kU64, lookup.wording);
    // 2 is retired.
    visit(3, kU64, lookup.aliases);
}

template <typename Visit> void fields(Visit &visit, MarginUntimed &untimed) {
    visit(1, kF64, untimed.calls);
    visit(2, kF64, untimed.ms);
    visit(3, kF64, untimed.calls_since_request);
    visit(4, kTime, untimed.default_ms);
    visit(5, kU32, untimed.timings);
    visit(6, kU32, untimed.requests);
}

template <typename Visit> void fields(Visit &visit, MarginHour &hour) {
    visit(1, kCount, hour.start);
    visit(2, kF64, hour.savings.saved_ms);
    visit(3, kF64, hour.savings.estimated_ms);
    visit(4, kF64, hour.savings.lost_ms);
    visit(5, kF64, hour.savings.spent_ms);
    visit(6, kF64, hour.savings.worker_ms);
}

template <typename Visit> void fields(Visit &visit, MarginClass &class_) {
    visit(1, kCount, class_.calls);
    visit(2, kF64, class_.total_ms);
    visit(3, kF64, class_.stake_ms);
    visit(4, kF64, class_.race_ms);
    visit(5, kCount, class_.first_seen);
    visit(6, kCount, class_.last_seen);
    visit(7, kCount, class_.last_logged);
    visit(8, kU64, class_.pinned_variant);
    visit(9, kU64, class_.rows_wanted);
    visit(10, kU32, class_.checks);
    visit(11, kU32, class_.races);
    visit(12, kF32, class_.gap_sum);
    visit(13, kF32, class_.search_ms);
    visit(14, kF32, class_.error);
    visit(15, kU32, class_.ran_long);
    visit(16, kF32, class_.canceled_spare_ms);
    visit(17, kU32, class_.canceled_calls);
    visit(18, list_of(kGroup), class_.recent);
    visit(19, list_of(kGroup), class_.bands);
    visit(20, list_of(kU32), class_.overran_shapes);
    visit(21, kU8, class_.reading);
    visit(22, kU8, class_.keyed_by_whole_values);
    visit(23, list_of(kGroup), class_.known.plans);
    visit(24, kF64, class_.learning_ms);
    visit(25, kF64, class_.saved_ms);
    visit(26, kTime, class_.planning_ms);
    visit(27, kTime, class_.back_off.run_ms);
    visit(28, kCount, class_.rescues);
    visit(29, kGroup, class_.lookup);
    visit(30, kU8, class_.is_irrevocable);
    visit(31, within<float>(-FLT_MAX, FLT_MAX), class_.back_off.owed_ms);
    visit(32, kF64, class_.estimated_ms);
    visit(33, kF64, class_.lost_ms);
    visit(34, kF64, class_.worker_ms);
    visit(35, kGroup, class_.untimed);
    visit(36, kU64, class_.cure_variant);
    visit(37, kTime, class_.usual_ms);
}

template <typename Visit> void fields(Visit &visit, MarginChoice &choice) {
    visit(1, kGroup, choice.recipe);
    visit(2, kGroup, choice.outline);
    visit(3, kGroup, choice.runs);
    visit(4, kF64, choice.saved_ms);
    visit(5, kI64, choice.decided_at);
    visit(6, below(MARGIN_STATES), choice.state);
    visit(7, below(MARGIN_GROUNDS), choice.grounds);
    visit(8, kF32, choice.replaced_ms);
    visit(9, kF32, choice.winner_ms);
    visit(10, kU32, choice.slow_runs);
    visit(11, kU32, choice.strikes);
    visit(12, kF64, choice.lost_ms);
    visit(13, within<uint64_t>(0, MARGIN_LAPSES - 1), choice.lapse);
    visit(14, kU64, choice.statistics);
}

template <typename Visit> void fields(Visit &visit, MarginEvidence &evidence) {
    visit(1, kU32, evidence.shape);
    visit(2, kTime, evidence.ms);
    visit(3, kU8, evidence.runs);
    visit(4, kU8, evidence.finished);
    visit(5, kU8, evidence.failed);
    visit(6, kU8, evidence.warmed);
    // 7 and 8 are retired.
}

template <typename Visit> void fields(Visit &visit, MarginSize &size) {
    visit(1, kU64, size.relation);
    visit(2, kF64, size.rows);
}

template <typename Visit> void fields(Visit &visit, MarginVariant &variant) {
    visit(1, kGroup, variant.runs);
    visit(2, kGroup, variant.sight);
    visit(3, kGroup, variant.outline);
    visit(4, kGroup, variant.finding);
    visit(5, kGroup, variant.alarm);
    visit(6, kGroup, variant.choice);
    visit(7, list_of(kGroup), variant.evidence);
    visit(8, list_of(kGroup), variant.sizes);
    visit(9, kCount, variant.calls);
    visit(10, kCount, variant.checked_at_call);
    visit(11, kI64, variant.rest_until_call);
    visit(12, kCount, variant.last_seen);
    visit(13, kCount, variant.queued_at);
    visit(14, kF64, variant.ms_since_check);
    visit(15, kF64, variant.lifetime_spent_ms);
    visit(16, kF32, variant.spent_ms);
    visit(17, kF32, variant.search_ms);
    visit(18, kF32, variant.needed_ms);
    visit(19, kF32, variant.best_ms);
    visit(20, kF32, variant.next_reach);
    visit(21, kF32, variant.next_io_reach);
    visit(22, kF32, variant.barred_ms);
    visit(23, kU32, variant.barred_shape);
    visit(24, kU32, variant.policy);
    visit(25, kU32, variant.epoch);
    visit(26, kU32, variant.renewals);
    visit(27, below(MARGIN_OBSTACLES), variant.offline_obstacle);
    visit(28, kU8, variant.raced);
    // 29 and 33 are retired.
    visit(30, kU8, variant.stale);
    visit(31, kU8, variant.wants_sizes);
    visit(32, kU8, variant.sizes_changed);

    visit(34, kCount, variant.rescues);
    visit(35, kU64, variant.settings);
    visit(36, kU8, variant.awaits_planning);
    visit(37, kU64, variant.constants);
    visit(38, kGroup, variant.allowed);
}

template <typename Visit> void fields(Visit &visit, MarginRecord &record) {
    visit(1, within<uint32_t>(MARGIN_ROLE_RECORD, MARGIN_HOUR_RECORD), record.kind);
    visit(2, kGroup, record.key);
    if (record.kind == MARGIN_ROLE_RECORD) {
        visit(3, kGroup, record.as.role);
    } else if (record.kind == MARGIN_CLASS_RECORD) {
        visit(4, kGroup, record.as.class_);
    } else if (record.kind == MARGIN_VARIANT_RECORD) {
        visit(5, kGroup, record.as.variant);
        visit(6, list_of(kText), record.texts);
    } else if (record.kind == MARGIN_CONTROL_RECORD) {
        visit(7, kGroup, record.as.control);
    } else if (record.kind == MARGIN_EVENT_RECORD) {
        visit(8, kGroup, record.as.event);
        visit(6, list_of(kText), record.texts);
    } else if (record.kind == MARGIN_HOUR_RECORD) {
        visit(9, kGroup, record.as.hour);
    }
}

} // namespace margin::wire
