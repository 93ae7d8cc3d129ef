// The records of release 1.0, which wrote its structs as they lay in memory: in the machine's byte
// order, with no gaps. Every type, count and order here is that release's, and never changes.
#pragma once

#include "border/store.h"

#include <cstddef>

namespace margin::format_1 {

constexpr size_t kRecordBytes = 1488; // its texts follow, each ending in a zero byte
constexpr size_t kTexts = 14;
constexpr size_t kAlignment = 8; // of a record

// A cursor has pass<Stored>(member), which moves over one number. Tests bring one that writes.
template <typename Stored, typename Cursor, typename... Members>
void pass(Cursor &at, Members &...members) {
    (at.template pass<Stored>(members), ...);
}

template <size_t kCount, typename Cursor, typename Item, size_t kSize>
void walk_each(Cursor &at, Item (&items)[kSize]);

template <typename Cursor> void walk(Cursor &at, MarginRuns &runs) {
    pass<int64_t>(at, runs.calls);
    pass<double>(at, runs.total_ms);
    pass<float>(at, runs.least_ms, runs.last_ms, runs.buffers, runs.row_error);
}

template <typename Cursor> void walk(Cursor &at, MarginRecent &recent) {
    pass<uint64_t>(at, recent.variant);
    walk(at, recent.runs);
}

template <typename Cursor> void walk(Cursor &at, MarginBand &band) {
    pass<uint64_t>(at, band.sample);
    pass<int64_t>(at, band.calls, band.next_check);
    pass<uint32_t>(at, band.key, band.winner_shape, band.wins, band.strikes);
    float retired = 0;
    pass<float>(at, band.stake_share, band.fastest_default_ms, band.usual_default_ms,
                band.usual_winner_ms, retired);
    pass<uint32_t>(at, band.checks);
}

template <typename Cursor> void walk(Cursor &at, MarginClass &class_) {
    pass<int64_t>(at, class_.calls);
    pass<double>(at, class_.total_ms, class_.stake_ms, class_.race_ms);
    pass<int64_t>(at, class_.first_seen, class_.last_seen, class_.last_logged);
    pass<uint64_t>(at, class_.pinned_variant, class_.rows_wanted);
    pass<uint32_t>(at, class_.checks, class_.races);
    pass<float>(at, class_.gap_sum, class_.search_ms, class_.error);
    pass<uint32_t>(at, class_.ran_long);
    pass<float>(at, class_.canceled_spare_ms);
    pass<uint32_t>(at, class_.canceled_calls);
    walk_each<24>(at, class_.recent);
    walk_each<6>(at, class_.bands);
}

template <typename Cursor> void walk(Cursor &at, MarginOutline &outline) {
    pass<uint64_t>(at, outline.decisions[0], outline.decisions[1], outline.decisions[2]);
    pass<uint32_t>(at, outline.shape);
    pass<float>(at, outline.cost);
}

template <typename Cursor> void walk(Cursor &at, MarginFinding &finding) {
    pass<uint32_t>(at, finding.outcome, finding.obstacle);
    pass<double>(at, finding.margin, finding.bound, finding.cost, finding.rival_cost,
                 finding.io_bytes, finding.rival_io_bytes);
    pass<float>(at, finding.penalty, finding.rival_penalty, finding.default_ms, finding.rival_ms);
}

template <typename Cursor> void walk(Cursor &at, MarginRule &rule) {
    pass<uint64_t>(at, rule.relations, rule.target, rule.kind);
}

template <typename Cursor> void walk(Cursor &at, MarginChoice &choice) {
    pass<uint32_t>(at, choice.recipe.families, choice.recipe.rule_count);
    walk_each<6>(at, choice.recipe.rules);
    walk(at, choice.outline);
    walk(at, choice.runs);
    pass<double>(at, choice.saved_ms);
    pass<int64_t>(at, choice.decided_at);
    pass<uint32_t>(at, choice.state, choice.grounds);
    pass<float>(at, choice.replaced_ms, choice.winner_ms);
    pass<uint32_t>(at, choice.slow_runs, choice.strikes);
}

template <typename Cursor> void walk(Cursor &at, MarginEvidence &evidence) {
    pass<uint32_t>(at, evidence.shape);
    pass<float>(at, evidence.ms);
    pass<uint8_t>(at, evidence.runs, evidence.finished, evidence.failed, evidence.warmed);
}

template <typename Cursor> void walk(Cursor &at, MarginSize &size) {
    pass<uint64_t>(at, size.relation);
    pass<double>(at, size.rows);
}

template <typename Cursor> void walk(Cursor &at, MarginVariant &variant) {
    walk(at, variant.runs);
    pass<uint32_t>(at, variant.sight.shape, variant.sight.schema, variant.sight.band);
    pass<int32_t>(at, variant.sight.jit_flags);
    pass<double>(at, variant.sight.cost);
    walk(at, variant.outline);
    walk(at, variant.finding);
    walk(at, variant.alarm);
    walk(at, variant.choice);
    walk_each<48>(at, variant.evidence);
    walk_each<6>(at, variant.sizes);
    pass<int64_t>(at, variant.calls, variant.checked_at_call, variant.rest_until_call,
                  variant.last_seen, variant.queued_at);
    pass<double>(at, variant.ms_since_check, variant.lifetime_spent_ms);
    pass<float>(at, variant.spent_ms, variant.search_ms, variant.needed_ms, variant.best_ms,
                variant.next_reach, variant.next_io_reach, variant.barred_ms);
    pass<uint32_t>(at, variant.barred_shape, variant.policy, variant.epoch, variant.renewals,
                   variant.offline_obstacle);
    uint8_t retired = 0;
    pass<uint8_t>(at, variant.raced, retired, variant.stale, variant.wants_sizes,
                  variant.sizes_changed);
}

// Stops at the record's last field. The rest of its kRecordBytes is padding.
template <typename Cursor> void walk(Cursor &at, MarginRecord &record, uint32_t &text_bytes) {
    MarginClassKey &key = record.key.class_;
    pass<uint32_t>(at, record.kind, text_bytes, key.dbid, key.userid, key.caller, key.tables);
    pass<uint64_t>(at, key.queryid, record.key.variant);
    if (record.kind == MARGIN_ROLE_RECORD) {
        pass<double>(at, record.as.role.samples, record.as.role.log_scale, record.as.role.spread);
    } else if (record.kind == MARGIN_CLASS_RECORD) {
        walk(at, record.as.class_);
    } else if (record.kind == MARGIN_VARIANT_RECORD) {
        walk(at, record.as.variant);
    } else if (record.kind == MARGIN_CONTROL_RECORD) {
        pass<uint32_t>(at, record.as.control.dbid, record.as.control.userid);
        pass<uint64_t>(at, record.as.control.queryid, record.as.control.kind);
    }
}

template <size_t kCount, typename Cursor, typename Item, size_t kSize>
void walk_each(Cursor &at, Item (&items)[kSize]) {
    static_assert(kCount <= kSize);
    for (size_t i = 0; i < kCount; i++)
        walk(at, items[i]);
}

} // namespace margin::format_1
