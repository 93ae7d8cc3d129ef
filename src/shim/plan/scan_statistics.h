/* What the statistics hold on the table and the conditions of one scan. */
#pragma once

#include "shim/base/compat.h"

#include "border/advice.h"

typedef struct ScanStatistics {
    MarginStatisticsFacts facts;
    Oid table;
    Bitmapset *columns; /* compared with constants, in a way that extended statistics serve */
    AttrNumber missing_column;
    int common_values; /* of missing_column */
} ScanStatistics;

/* The conditions that the scan's index settles. */
List *scan_indexed_clauses(const Scan *scan);
/* A table's statistics are for those whom pg_stats shows them to. */
bool statistics_are_readable(Oid table);
ScanStatistics scan_statistics(const PlannedStmt *stmt, const Scan *scan);
