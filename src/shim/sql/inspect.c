/* The functions that look at one statement on request. They store only an overrun. */
#include "shim/base/compat.h"

#include "utils/builtins.h"

#include "shim/base/settings.h"
#include "shim/driver/inspect.h"
#include "shim/driver/setting_advice.h"
#include "shim/sql/rows.h"
#include "shim/trial/plan_text.h"

/* A plan this many times slower than the planner's needs no exact time to be ranked. */
#define AUDIT_CUTOFF 20

static Inspection *inspect_argument(FunctionCallInfo fcinfo) {
    const char *query = TextDatumGetCString(required_argument(fcinfo, 0, "query"));

    inspect_require_own_turn();
    return inspect(inspect_parse(query, NULL, 0, false), query, CURSOR_OPT_PARALLEL_OK, NULL);
}

static void explain_unchecked(FunctionCallInfo fcinfo, const Inspection *inspection) {
    Row row = {0};

    ereport(NOTICE,
            errmsg("statement is not checked, because %s", margin_skip_text(inspection->skip)));
    row_bool(&row, true);
    row_text(&row, NULL);
    row_real(&row, inspection->planners->planTree->total_cost, true);
    for (int i = 0; i < 3; i++)
        row_text(&row, NULL);
    row_text(&row, plan_text(&inspection->statement, inspection->planners, true));
    for (int i = 0; i < 3; i++)
        row_text(&row, NULL);
    row_emit(fcinfo, &row);
}

static Row candidate_row(const Check *check, int number, const MarginCandidate *candidate) {
    Row row = {0};

    row_bool(&row, number == check->result->chosen);
    row_text(&row, candidate->difference);
    row_real(&row, candidate->cost, true);
    row_real(&row, candidate->margin, number > 0);
    return row;
}

static int by_cost(const ListCell *left, const ListCell *right) {
    double difference = DatumGetFloat8(((Row *)lfirst(left))->values[2]) -
                        DatumGetFloat8(((Row *)lfirst(right))->values[2]);

    return (difference > 0) - (difference < 0);
}

typedef Row (*CandidateRow)(Check *check, int number);

/* The planner's plan, then the rivals from the cheapest. */
static void emit_candidates(FunctionCallInfo fcinfo, Check *check, CandidateRow row_of) {
    List *rivals = NIL;
    Row planners = row_of(check, 0);
    ListCell *cell;

    for (int i = 1; i < check->result->candidates; i++) {
        Row *row = palloc(sizeof *row);

        *row = row_of(check, i);
        rivals = lappend(rivals, row);
    }
    list_sort(rivals, by_cost);
    row_emit(fcinfo, &planners);
    foreach (cell, rivals)
        row_emit(fcinfo, lfirst(cell));
    check_free(check);
}

static Row explain_row(Check *check, int number) {
    MarginCandidate candidate = check_candidate(check, number);
    Row row = candidate_row(check, number, &candidate);

    row_count(&row, candidate.io_bytes);
    row_real(&row, candidate.ms, candidate.ms >= 0);
    row_text(&row,
             check->analyzed[number] ?: plan_text(check->statement, check->plans[number], true));
    row_real(&row, settings.eager_penalty * candidate.penalty_unit, true);
    row_add(&row, BoolGetDatum(candidate.cut_off), candidate.ms >= 0);
    row_text(&row, candidate.hint);
    return row;
}

SQL_FUNCTION(pg_margin_explain) {
    const bool run_trials = DatumGetBool(required_argument(fcinfo, 1, "run_trials"));
    Inspection *inspection = inspect_argument(fcinfo);

    InitMaterializedSRF(fcinfo, 0);
    inspect_take_pin_for_verdict(inspection);
    if (run_trials) {
        inspect_allow_trials(inspection, MARGIN_COMPARE);
        inspection->request.analyzes = true;
    }
    if (inspection->skip != MARGIN_SKIP_NONE)
        explain_unchecked(fcinfo, inspection);
    else
        emit_candidates(fcinfo, inspect_check(inspection), explain_row);
    return 0;
}

static Check *measure(FunctionCallInfo fcinfo, double cutoff) {
    Inspection *inspection = inspect_argument(fcinfo);

    inspect_allow_trials(inspection, MARGIN_MEASURE);
    inspection->request.cutoff = cutoff;
    return inspect_check(inspection);
}

static Row measure_row(Check *check, int number) {
    MarginCandidate candidate = check_candidate(check, number);
    Row row = candidate_row(check, number, &candidate);

    row_real(&row, candidate.penalty_unit, true);
    row_count(&row, candidate.io_bytes);
    row_real(&row, candidate.ms, candidate.ms >= 0);
    row_count(&row, candidate.buffers);
    row_bool(&row, candidate.cut_off);
    row_text(&row, plan_text(check->statement, check->plans[number], false));
    return row;
}

SQL_FUNCTION(pg_margin_measure) {
    const double cutoff = DatumGetFloat8(required_argument(fcinfo, 1, "cutoff"));

    if (!(cutoff >= 1 || cutoff == 0))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("cutoff must be at least 1, or 0 for none"));
    InitMaterializedSRF(fcinfo, 0);
    emit_candidates(fcinfo, measure(fcinfo, cutoff), measure_row);
    return 0;
}

static void add_score(Row *row, const MarginScore *score) {
    row_real(row, score->spearman, true);
    row_real(row, score->within_optimal, true);
    row_real(row, score->within_baseline, true);
}

SQL_FUNCTION(pg_margin_audit) {
    Check *check = measure(fcinfo, AUDIT_CUTOFF);
    MarginAudit audit = check_audit(check);
    Row row = {0};

    check_free(check);
    row_add(&row, Int32GetDatum(audit.plans), true);
    add_score(&row, &audit.time);
    add_score(&row, &audit.buffers);
    row_add(&row, Int32GetDatum(audit.cut_off), true);
    return row_result(fcinfo, &row);
}

SQL_FUNCTION(pg_margin_advice) {
    Inspection *inspection = inspect_argument(fcinfo);
    ListCell *cell;

    InitMaterializedSRF(fcinfo, 0);
    inspect_allow_trials(inspection, MARGIN_PROPOSE);
    inspection->request.settings.trial_budget_ms /= 2;
    inspection->request.settings.error_bound = inspection->request.settings.io_error_bound = 1;

    Check *check = inspect_check(inspection);
    List *all =
        list_concat(setting_advice(check),
                    advice_find(check, settings.trial_budget - check->result->trial_ms, false));

    foreach (cell, all) {
        const Advice *advice = lfirst(cell);
        Row row = {0};

        row_text(&row, advice->cause);
        row_add(&row, ObjectIdGetDatum(advice->table), OidIsValid(advice->table));
        row_text(&row, advice->text);
        row_text(&row, advice->cure);
        row_emit(fcinfo, &row);
    }
    check_free(check);
    return 0;
}
