#include "shim/sql/rows.h"

#include <math.h>

#include "access/htup_details.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

void row_add(Row *row, Datum value, bool present) {
    row->values[row->count] = value;
    row->nulls[row->count++] = !present;
}

void row_bool(Row *row, bool value) {
    row_add(row, BoolGetDatum(value), true);
}

void row_bigint(Row *row, int64 value, bool present) {
    row_add(row, Int64GetDatum(value), present);
}

void row_real(Row *row, double value, bool present) {
    row_add(row, Float8GetDatum(value), present && !isnan(value));
}

void row_count(Row *row, double value) {
    row_bigint(row, value >= 0 ? (int64)Min(value, 9e18) : 0, value >= 0);
}

/* A text that came from a file may be in any encoding. */
bool row_can_show(const char *text) {
    return text != NULL && text[0] != '\0' && pg_verifymbstr(text, (int)strlen(text), true);
}

void row_text(Row *row, const char *text) {
    bool present = row_can_show(text);

    row_add(row, present ? CStringGetTextDatum(text) : 0, present);
}

static void check_columns(TupleDesc columns, int count) {
    if (columns->natts != count)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("pg_margin's SQL objects do not match its library"),
                errhint("Run ALTER EXTENSION pg_margin UPDATE."));
}

void rows_require_columns(FunctionCallInfo fcinfo, int count) {
    check_columns(((ReturnSetInfo *)fcinfo->resultinfo)->setDesc, count);
}

void row_emit(FunctionCallInfo fcinfo, Row *row) {
    const ReturnSetInfo *result = (ReturnSetInfo *)fcinfo->resultinfo;

    check_columns(result->setDesc, row->count);
    tuplestore_putvalues(result->setResult, result->setDesc, row->values, row->nulls);
}

Datum row_result(FunctionCallInfo fcinfo, Row *row) {
    TupleDesc columns;

    if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE)
        elog(ERROR, "return type must be a row type");
    check_columns(columns, row->count);
    return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), row->values, row->nulls));
}

Datum required_argument(FunctionCallInfo fcinfo, int number, const char *name) {
    if (PG_ARGISNULL(number))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("%s must not be null", name));
    return PG_GETARG_DATUM(number);
}
