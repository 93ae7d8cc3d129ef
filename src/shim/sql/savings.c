/* The functions behind pg_margin_savings, pg_margin_savings_by_hour and pg_margin_cures. */
#include "shim/base/compat.h"

#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#include "shim/advice/cures.h"
#include "shim/base/privileges.h"
#include "shim/sql/rows.h"
#include "shim/store/hours.h"
#include "shim/store/store.h"
#include "shim/store/sweep.h"

static void add_savings(Row *row, const MarginSavings *savings) {
    row_real(row, savings->saved_ms, true);
    row_real(row, savings->lost_ms, true);
    row_real(row, savings->spent_ms, true);
    row_real(row, savings->saved_ms - savings->lost_ms - savings->spent_ms, true);
    row_real(row, savings->saved_ms - savings->estimated_ms, true);
    row_real(row, savings->estimated_ms, true);
    row_real(row, savings->worker_ms, true);
}

static void add_timeline(Row *row, const MarginTimeline *timeline) {
    Datum means[MARGIN_TIMELINE_STEPS];
    bool lacks[MARGIN_TIMELINE_STEPS];
    int count = 0;

    for (int i = 0; i < MARGIN_TIMELINE_STEPS; i++) {
        lacks[i] = timeline->steps[i].calls == 0;
        means[i] = Float8GetDatum(timeline->steps[i].ms / Max(1, timeline->steps[i].calls));
        count = lacks[i] ? count : i + 1;
    }
    row_add(row, TimestampTzGetDatum(timeline->start), count > 0);
    row_real(row, (double)timeline->step_us / USECS_PER_SEC, count > 0);
    row_add(row,
            PointerGetDatum(construct_md_array(means, lacks, 1, &count, &(int){1}, FLOAT8OID,
                                               sizeof(float8), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE)),
            count > 0);
}

static void emit_class(const ClassEntry *entry, void *fcinfo) {
    const MarginSavings savings = margin_savings_of(&entry->class_);
    Row row = {0};

    row_bigint(&row, entry->id, true);
    row_add(&row, ObjectIdGetDatum(entry->key.userid), true);
    row_add(&row, ObjectIdGetDatum(entry->key.dbid), true);
    row_bigint(&row, (int64)entry->key.queryid, may_read_statements_of(entry->key.userid));
    row_bigint(&row, entry->class_.calls, true);
    row_real(&row, entry->class_.total_ms, true);
    row_bigint(&row, entry->class_.rescues, true);
    row_add(&row, TimestampTzGetDatum(entry->class_.last_seen), true);
    row_real(&row, margin_stake_of_bands_ms(&entry->class_), true);
    add_savings(&row, &savings);
    row_bool(&row, margin_savings_are_lower_bound(&entry->class_));
    add_timeline(&row, &entry->watch.timeline);
    row_emit(fcinfo, &row);
}

SQL_FUNCTION(pg_margin_savings) {
    InitMaterializedSRF(fcinfo, 0);
    sweep_dropped();
    store_read_classes(&(StoreFilter){0}, emit_class, fcinfo);
    return 0;
}

SQL_FUNCTION(pg_margin_savings_by_hour) {
    MarginHour hours[MARGIN_HOURS];
    const int count = hours_read(hours);

    InitMaterializedSRF(fcinfo, 0);
    for (int i = 0; i < count; i++) {
        Row row = {0};

        row_add(&row, TimestampTzGetDatum(hours[i].start), true);
        add_savings(&row, &hours[i].savings);
        row_emit(fcinfo, &row);
    }
    return 0;
}

static void emit_cure(FunctionCallInfo fcinfo, const Stored *stored, const Cure *cure) {
    const bool is_index = cure->keys[0] != '\0';
    Row row = {0};

    row_bigint(&row, stored->class_.id, true);
    row_bigint(&row, (int64)stored->key.class_.queryid, true);
    row_text(&row, cure->command);
    row_text(&row, cure->cause);
    row_add(&row, ObjectIdGetDatum(cure->table), OidIsValid(cure->table));
    row_real(&row, margin_cure_saving_ms(&stored->class_.class_, is_index), true);
    row_add(&row, is_index ? OidInputFunctionCall(F_ARRAY_IN, pstrdup(cure->keys), INT4OID, -1) : 0,
            is_index);
    row_text(&row, cure->predicate);
    row_bigint(&row, cure->index_bytes, is_index);
    row_real(&row, is_index ? cure_writes_per_second(cure) : 0, is_index);
    row_emit(fcinfo, &row);
}

static void emit_cures(const Stored *stored, void *fcinfo) {
    ListCell *cell;

    if (!may_read_statements_of(stored->key.class_.userid) ||
        stored->variant.choice.grounds == MARGIN_PLANNER_AGREES)
        return;
    foreach (cell, cures_from_text(stored->texts.of[MARGIN_TEXT_CURE_FACTS]))
        if (cure_is_open(lfirst(cell), stored->key.class_.caller))
            emit_cure(fcinfo, stored, lfirst(cell));
}

SQL_FUNCTION(pg_margin_open_cures) {
    InitMaterializedSRF(fcinfo, 0);
    store_read(&(StoreFilter){.dbid = MyDatabaseId}, emit_cures, fcinfo);
    return 0;
}
