/* Tells whether a statement's own tables have been analyzed. On a busy server some table always
 * has.
 */
#pragma once

#include "shim/base/compat.h"

#define MOST_ANALYZED_KEYS 7

typedef struct AnalyzedTables {
    uint32 looked_at;
    uint16 count; /* at 0 and above the most, any table counts */
    uint16 keys[MOST_ANALYZED_KEYS];
} AnalyzedTables;

void analyzed_install_hooks(void);

AnalyzedTables analyzed_no_tables(void);
void analyzed_add_tables(AnalyzedTables *tables, const PlannedStmt *stmt);
/* Since this was last asked, as far as this connection has heard. */
bool analyzed_lately(AnalyzedTables *tables);
/* The same in every connection, until one hears of an ANALYZE. */
uint32 analyzed_epoch(const AnalyzedTables *tables);
