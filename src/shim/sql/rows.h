/* Builds the rows that our SQL functions return, a column at a time. */
#pragma once

#include "shim/base/compat.h"

#include "funcapi.h"

#define MAX_COLUMNS 56

typedef struct Row {
    int count;
    Datum values[MAX_COLUMNS];
    bool nulls[MAX_COLUMNS];
} Row;

void row_add(Row *row, Datum value, bool present);
void row_bool(Row *row, bool value);
void row_bigint(Row *row, int64 value, bool present);
/* These three give NULL for NaN, for a negative number, and for NULL or "". */
void row_real(Row *row, double value, bool present);
void row_count(Row *row, double value);
void row_text(Row *row, const char *text);
bool row_can_show(const char *text);

/* These two come after InitMaterializedSRF. Another version's columns raise an error. */
void rows_require_columns(FunctionCallInfo fcinfo, int count);
void row_emit(FunctionCallInfo fcinfo, Row *row);
Datum row_result(FunctionCallInfo fcinfo, Row *row);

/* Raises an error if the argument is NULL. */
Datum required_argument(FunctionCallInfo fcinfo, int number, const char *name);
