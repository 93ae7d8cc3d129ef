/* The functions behind the views, and pg_margin_reset. */
#include "shim/base/compat.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "shim/base/privileges.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/hooks/module.h"
#include "shim/sql/recode.h"
#include "shim/sql/rows.h"
#include "shim/statement/sample.h"
#include "shim/store/controls.h"
#include "shim/store/directives.h"
#include "shim/store/disclosure.h"
#include "shim/store/events.h"
#include "shim/store/hours.h"
#include "shim/store/persist.h"
#include "shim/store/queue.h"
#include "shim/store/roles.h"
#include "shim/store/sweep.h"

#define VARIANT_COLUMNS 48

static void add_class(Row *row, const Stored *stored, bool readable) {
    const MarginClass *class_ = &stored->class_.class_;

    row_bigint(row, stored->class_.id, true);
    row_add(row, ObjectIdGetDatum(stored->key.class_.userid), true);
    row_add(row, ObjectIdGetDatum(stored->key.class_.dbid), true);
    row_bigint(row, (int64)stored->key.class_.queryid, readable);
    row_bigint(row, class_->calls, true);
    row_real(row, class_->total_ms / (double)Max(1, class_->calls), class_->calls > 0);
    row_real(row, Max(class_->stake_ms, margin_savings_of(class_).saved_ms), true);
    row_add(row, TimestampTzGetDatum(class_->first_seen), true);
    row_add(row, TimestampTzGetDatum(class_->last_seen), true);
}

static void add_outcome(Row *row, const MarginVariant *variant) {
    const MarginFinding *finding = &variant->finding;
    const MarginRuns *runs = &variant->runs;
    const bool checked = finding->outcome != MARGIN_UNCHECKED;
    const double slowdown = margin_variant_slowdown(variant);

    row_text(row, checked ? margin_outcome_name(finding->outcome) : NULL);
    row_text(row, margin_obstacle_text(variant->queued_at != 0 ? MARGIN_QUEUED
                                       : checked               ? finding->obstacle
                                                               : variant->offline_obstacle));
    row_real(row, finding->margin, finding->outcome > MARGIN_ONLY);
    row_real(row, finding->bound, checked);
    row_bigint(row, variant->calls, true);
    row_real(row, runs->total_ms / (double)Max(1, runs->calls), runs->calls > 0);
    row_real(row, finding->default_ms ?: runs->least_ms,
             finding->default_ms > 0 || runs->calls > 0);
    row_real(row, finding->rival_ms, finding->rival_ms > 0);
    row_real(row, slowdown, slowdown > 0);
    row_real(row, margin_variant_stake_ms(variant), true);
    row_real(row, variant->lifetime_spent_ms, true);
}

static void add_choice(Row *row, const MarginChoice *choice, const char *reason) {
    const bool made = choice->state != MARGIN_NO_CHOICE;

    row_text(row, margin_state_name(choice->state));
    row_text(row, made ? reason : NULL);
    row_real(row, choice->replaced_ms, made && margin_knows_replaced_time(choice));
    row_real(row, choice->winner_ms, made && choice->winner_ms > 0);
    row_bigint(row, choice->runs.calls, made);
    row_real(row, choice->runs.total_ms / (double)Max(1, choice->runs.calls),
             made && choice->runs.calls > 0);
    row_real(row, choice->saved_ms, true);
    row_add(row, TimestampTzGetDatum(choice->decided_at), made);
}

static void add_estimates(Row *row, const MarginFinding *finding) {
    const bool checked = finding->outcome != MARGIN_UNCHECKED;
    const bool has_rival = finding->outcome > MARGIN_ONLY;

    row_real(row, finding->cost, checked);
    row_real(row, finding->rival_cost, has_rival);
    row_count(row, checked ? finding->io_bytes : -1);
    row_count(row, has_rival ? finding->rival_io_bytes : -1);
}

/* One by one, since a character can turn into one that an array's text would have to quote. */
static const char *recode_list(const char *text, int encoding) {
    ListCell *cell;

    if (recode(text, encoding) == text)
        return text;

    List *items = list_from_text(text);

    foreach (cell, items)
        if (lfirst(cell) != NULL)
            lfirst(cell) = pstrdup(recode(lfirst(cell), encoding));
    return list_to_text(items);
}

static void add_list(Row *row, const char *text, int encoding) {
    const char *list = recode_list(text, encoding);

    row_add(row, row_can_show(list) ? list_text_as_array(list) : 0, row_can_show(list));
}

static void add_texts(Row *row, const Texts *texts, int encoding) {
    static const MarginText plain[] = {MARGIN_TEXT_DIFFERENCE, MARGIN_TEXT_CHOICE_DIFFERENCE,
                                       MARGIN_TEXT_PLAN,       MARGIN_TEXT_RIVAL_PLAN,
                                       MARGIN_TEXT_HINT,       MARGIN_TEXT_ADVICE,
                                       MARGIN_TEXT_CURE};

    row_text(row, recode(texts->of[MARGIN_TEXT_QUERY], encoding));
    add_list(row, texts->of[MARGIN_TEXT_PARAMETERS], encoding);
    for (size_t i = 0; i < lengthof(plain); i++)
        row_text(row, recode(texts->of[plain[i]], encoding));
}

static void emit_variant(const Stored *stored, void *fcinfo) {
    const bool readable = may_read_statements_of(stored->key.class_.userid);
    const Texts texts = readable ? texts_to_show(&stored->texts) : texts_unpack(NULL);
    const int encoding = recode_encoding_of(stored->key.class_.dbid);
    Row row = {0};

    add_class(&row, stored, readable);
    add_outcome(&row, &stored->variant);
    add_choice(&row, &stored->variant.choice,
               recode(texts_choice_reason(&texts, &stored->variant.choice), encoding));
    add_estimates(&row, readable ? &stored->variant.finding : &(MarginFinding){0});
    add_texts(&row, &texts, encoding);
    row_bigint(&row, stored->variant.rescues, true);
    row_real(&row, stored->variant.choice.lost_ms, true);
    row_bool(&row, is_for_any_constants(&stored->class_, &stored->key));
    add_list(&row, texts.of[MARGIN_TEXT_PARAMETER_TYPES], encoding);
    row_bigint(&row, stored->class_.class_.rescues, true);
    row_real(&row, margin_savings_of(&stored->class_.class_).saved_ms, true);
    row_real(&row, stored->class_.class_.learning_ms, true);
    row_emit(fcinfo, &row);
}

SQL_FUNCTION(pg_margin_variants) {
    InitMaterializedSRF(fcinfo, 0);
    rows_require_columns(fcinfo, VARIANT_COLUMNS);
    sweep_dropped();
    store_read(&(StoreFilter){0}, emit_variant, fcinfo);
    return 0;
}

static void add_reason(StringInfo out, const char *name, int64 count) {
    if (count > 0)
        appendStringInfo(out, "%s\"%s\":" INT64_FORMAT, out->len > 0 ? "," : "", name, count);
}

static void add_reasons(Row *row, StringInfo reasons) {
    row_add(row, DirectFunctionCall1(jsonb_in, CStringGetDatum(psprintf("{%s}", reasons->data))),
            true);
}

static void add_skips(Row *row) {
    StringInfo reasons = makeStringInfo();

    for (MarginSkip skip = MARGIN_SKIP_NONE + 1; skip < MARGIN_SKIPS; skip++)
        add_reason(reasons, margin_skip_name(skip), counters_get_skips(skip));
    add_reasons(row, reasons);
}

static void add_hindrances(Row *row) {
    StringInfo reasons = makeStringInfo();

    for (MarginHindrance why = MARGIN_NO_HINDRANCE + 1; why < MARGIN_HINDRANCES; why++)
        add_reason(reasons, margin_hindrance_name(why), counters_get(COUNT_NOT_RESCUED + why));
    add_reasons(row, reasons);
}

static void add_count(Row *row, Counter counter) {
    row_bigint(row, counters_get(counter), true);
}

static void add_ms(Row *row, Counter microseconds) {
    row_real(row, (double)counters_get(microseconds) / 1000, true);
}

static void add_to_total(Locked *locked, void *total) {
    const MarginSavings savings = margin_savings_of(&locked->class_->class_);

    ((MarginSavings *)total)->saved_ms += savings.saved_ms;
    ((MarginSavings *)total)->lost_ms += savings.lost_ms;
}

SQL_FUNCTION(pg_margin_status) {
    MarginSavings total = {0};
    MarginSettings core = settings_for_core();
    MarginRole role = roles_get(MyDatabaseId, statement_caller());
    Row row = {0};

    sweep_dropped();
    store_each_class(&(StoreFilter){0}, add_to_total, &total);
    row_bool(&row, settings.mode != MARGIN_OFF && scope_extension_exists());
    row_text(&row, GetConfigOption("pg_margin.mode", false, false));
    row_text(&row, module_loaded_by());
    row_text(&row, shared_by_connections() ? "shared memory" : "this connection");
    row_text(&row, PG_MARGIN_VERSION);
    row_bigint(&row, hash_get_num_entries(class_table), true);
    row_bigint(&row, hash_get_num_entries(variant_table), true);
    add_count(&row, COUNT_EVICTIONS);
    add_count(&row, COUNT_CHECKS);
    add_count(&row, COUNT_RIVALS);
    add_count(&row, COUNT_CUT_SHORT);
    add_ms(&row, COUNT_SEARCH_US);
    add_count(&row, COUNT_RACES);
    add_count(&row, COUNT_TRIALS);
    add_ms(&row, COUNT_TRIAL_US);
    row_real(&row, allowance_left_ms(), true);
    row_real(&row, total.saved_ms, true);
    row_real(&row, margin_role_bound(&core, &role), true);
    row_real(&row, margin_role_ms_per_cost(&role), true);
    row_bigint(&row, queue_length(), true);
    add_skips(&row);
    row_add(&row, TimestampTzGetDatum(counters_get(COUNT_RESET_AT)), true);
    add_count(&row, COUNT_RESCUES);
    row_real(&row, total.lost_ms, true);
    add_hindrances(&row);
    row_bool(&row, settings.enabled);
    return row_result(fcinfo, &row);
}

SQL_FUNCTION(pg_margin_controls) {
    sweep_dropped();

    int count;
    const MarginControl *controls = controls_list(&count);

    InitMaterializedSRF(fcinfo, 0);
    for (const MarginControl *control = controls; control < controls + count; control++) {
        Row row = {0};

        row_add(&row, ObjectIdGetDatum(control->userid), OidIsValid(control->userid));
        row_add(&row, ObjectIdGetDatum(control->dbid), true);
        row_bigint(&row, (int64)control->queryid, may_read_statements_of(control->userid));
        row_text(&row, directive_kind_name(control->kind));
        row_emit(fcinfo, &row);
    }
    return 0;
}

/* As in pg_stat_statements_reset, 0 matches anything; so does NULL. */
SQL_FUNCTION(pg_margin_reset) {
    StoreFilter filter = {PG_ARGISNULL(0) ? InvalidOid : PG_GETARG_OID(0),
                          PG_ARGISNULL(1) ? InvalidOid : PG_GETARG_OID(1),
                          PG_ARGISNULL(2) ? 0 : PG_GETARG_INT64(2)};

    store_forget(&filter);
    if (filter.queryid == 0)
        roles_forget(filter.dbid, filter.userid);
    if (filter.queryid == 0 && !OidIsValid(filter.dbid) && !OidIsValid(filter.userid)) {
        counters_reset();
        hours_reset();
    }
    events_note_command(MARGIN_EVENT_RESET, &filter, "all but pins and controls was forgotten");
    persist_forgetting();
    if (shared()->pin_count > 0 && shared_by_connections()) { /* their file has their classes */
        shared_note_pin_change();
        persist_write_pins(WARNING);
    }
    PG_RETURN_VOID();
}
