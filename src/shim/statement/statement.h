/* A statement on its way through the planner, and how it is recognised. */
#pragma once

#include "shim/base/compat.h"

#include "border/store.h"
#include "shim/store/counters.h"

#define CURSOR_OPTIONS (CURSOR_OPT_FAST_PLAN | CURSOR_OPT_SCROLL | CURSOR_OPT_HOLD)
#define ALL_CURSOR_OPTIONS (CURSOR_OPTIONS | CURSOR_OPT_NO_SCROLL)

typedef struct Statement {
    Query *query; /* a copy that the planner has not scribbled on */
    const char *source;
    int cursor_options;
    ParamListInfo params;
    PlannedStmt *generic; /* the cached generic plan, when it is about to be executed */

    uint64 queryid;
    uint32 tables;
    uint64 table_aliases; /* a hash */
    uint64 literals;
    Bitmapset *param_ids;
    bool reads_user_table;
    bool has_list;
    MarginRelations repeated; /* the aliases that several of its tables have */
    MarginObstacle effect;    /* MARGIN_MODIFIES_DATA or MARGIN_LOCKS_ROWS, if it does */
    /* Set if all its tables come from inlined functions, and so show only when it is planned. */
    MemoryContext alias_context;
    int alias_count;
    const char *aliases[MARGIN_MAX_RELATIONS];

    uint64 values; /* the literals and the parameters */
    uint64 settings;
    uint64 planner_settings; /* with the cursor options */
    uint64 band_settings;    /* the same, whether or not its plan is generic */
    MarginVariantKey key;
} Statement;

/* Fills in everything but query and the key. Returns why the statement is left alone, if it is. */
MarginSkip statement_read(Statement *statement, Query *query, const char *source,
                          int cursor_options, ParamListInfo params);
/* Computes the key again, after params or settings have changed. */
MarginSkip statement_rekey(Statement *statement);
/* The planner has come to this table. */
void statement_meet(Statement *statement, const RangeTblEntry *rte);
/* It reads no table: an expression, or an INSERT of values. */
bool statement_has_one_plan(const Query *query);
/* Or a user's domain. The planner may inline it, or call it for a constant or an estimate. */
bool statement_has_users_function(Query *query);
/* Changes the key too. generic may be NULL. */
void statement_set_generic(Statement *statement, PlannedStmt *generic);
/* The key of its constants under other settings. */
uint64 statement_variant_under(const Statement *statement, uint64 planner_settings);
/* For MarginVariant.constants. Never 0. */
uint64 statement_portable_constants(const Statement *statement, Query *query);

uint32 statement_alias_hash(const RangeTblEntry *rte);
Oid statement_caller(void);
MarginClassKey statement_class_key(uint64 queryid, uint32 tables);
MarginRelations statement_relation(const Statement *statement, const RangeTblEntry *rte);
/* It has parameters, and is being planned without their values. */
bool statement_lacks_values(const Statement *statement);
bool statement_is_cursor(const Statement *statement);
/* Those of its options that a cursor's plan depends on; 0 for any other statement. */
int statement_cursor_options(const Statement *statement);
/* NULL if the parameter has no value. */
ParamExternData *statement_param(ParamListInfo params, int id, ParamExternData *workspace);
