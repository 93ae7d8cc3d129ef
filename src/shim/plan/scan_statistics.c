#include "shim/plan/scan_statistics.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_statistic_ext.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "shim/base/node_tree.h"

typedef struct Condition {
    AttrNumber column;
    const OpExpr *comparison;
    const Const *value;
    bool value_first;
} Condition;

List *scan_indexed_clauses(const Scan *scan) {
    return IsA(scan, IndexScan)        ? ((IndexScan *)scan)->indexqualorig
           : IsA(scan, IndexOnlyScan)  ? ((IndexOnlyScan *)scan)->recheckqual
           : IsA(scan, BitmapHeapScan) ? ((BitmapHeapScan *)scan)->bitmapqualorig
                                       : NIL;
}

bool statistics_are_readable(Oid table) {
    return pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
           check_enable_rls(table, InvalidOid, true) != RLS_ENABLED;
}

/* Not under a cast that converts, as the operator is given the column's own values. */
static AttrNumber column_of(const Scan *scan, Node *operand) {
    const Var *var = (Var *)node_unlabelled(operand);

    if (IsA(var, Var) && var->varno == INDEX_VAR && IsA(scan, IndexOnlyScan))
        var = (Var *)get_tle_by_resno(((IndexOnlyScan *)scan)->indextlist, var->varattno)->expr;
    return IsA(var, Var) && var->varattno > 0 ? var->varattno : InvalidAttrNumber;
}

static bool read_condition(const Scan *scan, const OpExpr *clause, Condition *condition) {
    if (!IsA(clause, OpExpr) || list_length(clause->args) != 2)
        return false;

    bool value_first = IsA(linitial(clause->args), Const);

    *condition = (Condition){column_of(scan, list_nth(clause->args, value_first)), clause,
                             list_nth(clause->args, !value_first), value_first};
    return condition->column != InvalidAttrNumber && IsA(condition->value, Const) &&
           !condition->value->constisnull;
}

static bool matches_any(const Condition *condition, const AttStatsSlot *slot) {
    const Datum value = condition->value->constvalue;
    const bool first = condition->value_first;
    FmgrInfo function;
    LOCAL_FCINFO(call, 2);

    fmgr_info(get_opcode(condition->comparison->opno), &function);
    for (int i = 0; i < slot->nvalues; i++) {
        InitFunctionCallInfoData(*call, &function, 2, condition->comparison->inputcollid, NULL,
                                 NULL);
        call->args[first ? 0 : 1] = (NullableDatum){value, false};
        call->args[first ? 1 : 0] = (NullableDatum){slot->values[i], false};
        if (DatumGetBool(FunctionCallInvoke(call)) && !call->isnull)
            return true;
    }
    return false;
}

/* A value is missing if no common value meets the condition and no histogram covers it. */
static void look_for_value(ScanStatistics *out, const Condition *condition, double table_rows) {
    HeapTuple tuple = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(out->table),
                                      Int16GetDatum(condition->column), BoolGetDatum(false));
    const bool equality = get_oprrest(condition->comparison->opno) == F_EQSEL;
    AttStatsSlot common;
    AttStatsSlot histogram;

    out->facts.analyzed &= HeapTupleIsValid(tuple);
    if (!HeapTupleIsValid(tuple))
        return;
    get_attstatsslot(&common, tuple, STATISTIC_KIND_MCV, InvalidOid,
                     ATTSTATSSLOT_VALUES | ATTSTATSSLOT_NUMBERS);
    get_attstatsslot(&histogram, tuple, STATISTIC_KIND_HISTOGRAM, InvalidOid, ATTSTATSSLOT_VALUES);

    /* Extended statistics know nothing of a range over many values. */
    if (!equality && histogram.nvalues > 0)
        out->columns = bms_del_member(out->columns, condition->column);

    Form_pg_statistic column = (Form_pg_statistic)GETSTRUCT(tuple);
    double distinct = column->stadistinct * (column->stadistinct < 0 ? -table_rows : 1);
    double others = 1 - column->stanullfrac;

    for (int i = 0; i < common.nnumbers; i++)
        others -= common.numbers[i];

    double assumed_rows = table_rows * others / Max(1, distinct - common.nvalues);

    if (!matches_any(condition, &common) && (equality || !matches_any(condition, &histogram)) &&
        (!out->facts.has_missing_value || assumed_rows < out->facts.assumed_rows)) {
        out->facts.has_missing_value = true;
        out->facts.assumed_rows = assumed_rows;
        out->missing_column = condition->column;
        out->common_values = common.nvalues;
    }
    free_attstatsslot(&common);
    free_attstatsslot(&histogram);
    ReleaseSysCache(tuple);
}

static double counter(Oid function, Oid table) {
    return (double)DatumGetInt64(OidFunctionCall1(function, ObjectIdGetDatum(table)));
}

/* A load's inserts can be counted after its ANALYZE, so growth is taken from the table's size. */
static void measure_change(MarginStatisticsFacts *facts, Relation table) {
    Oid id = RelationGetRelid(table);
    double rewritten =
        counter(F_PG_STAT_GET_TUPLES_UPDATED, id) + counter(F_PG_STAT_GET_TUPLES_DELETED, id);

    facts->analyzed = table->rd_rel->reltuples >= 0;
    facts->page_growth =
        (double)RelationGetNumberOfBlocks(table) / Max(1, table->rd_rel->relpages) - 1;
    facts->rewritten_rows = Min(rewritten, counter(F_PG_STAT_GET_MOD_SINCE_ANALYZE, id)) /
                            Max(1, table->rd_rel->reltuples);
}

static bool is_covered(Relation table, const Bitmapset *columns) {
    List *objects = RelationGetStatExtList(table);
    ListCell *cell;

    foreach (cell, objects) {
        HeapTuple tuple = SearchSysCacheCopy1(STATEXTOID, ObjectIdGetDatum(lfirst_oid(cell)));
        const int2vector *keys = tuple ? &((Form_pg_statistic_ext)GETSTRUCT(tuple))->stxkeys : NULL;
        int covered = 0;

        for (int i = 0; keys != NULL && i < keys->dim1; i++)
            covered += bms_is_member(keys->values[i], columns);
        if (covered == bms_num_members(columns))
            return true;
    }
    return false;
}

ScanStatistics scan_statistics(const PlannedStmt *stmt, const Scan *scan) {
    ScanStatistics out = {.table = rt_fetch(scan->scanrelid, stmt->rtable)->relid};
    Relation table = table_open(out.table, AccessShareLock);
    const bool readable = statistics_are_readable(out.table);
    List *clauses = list_concat_copy(scan_indexed_clauses(scan), scan->plan.qual);
    Condition condition;
    ListCell *cell;

    measure_change(&out.facts, table);
    foreach (cell, clauses) {
        if (!read_condition(scan, lfirst(cell), &condition))
            continue;
        if (OidIsValid(/* extended statistics need an order */
                       lookup_type_cache(get_atttype(out.table, condition.column), TYPECACHE_LT_OPR)
                           ->lt_opr))
            out.columns = bms_add_member(out.columns, condition.column);
        if (readable)
            look_for_value(&out, &condition, table->rd_rel->reltuples);
    }
    out.facts.filtered_columns = bms_num_members(out.columns);
    out.facts.has_extended_statistics = is_covered(table, out.columns);
    table_close(table, AccessShareLock);
    return out;
}
