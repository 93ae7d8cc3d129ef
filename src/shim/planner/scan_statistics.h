/* What the statistics hold on the table and the conditions of one scan. */
#pragma once

#include "shim/base/compat.h"

#include "border/advice.h"

typedef struct ScanStatistics {
    MarginStatisticsFacts facts;
    Oid table;
    Bitmapset *columns; /* compared with constants */
    AttrNumber missing_column;
    int common_values; /* of missing_column */
} ScanStatistics;

ScanStatistics scan_statistics(const PlannedStmt *stmt, const Scan *scan);
