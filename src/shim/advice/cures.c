#include "shim/advice/cures.h"

#include <math.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "shim/base/catalog.h"
#include "shim/statement/sample.h"

#define FIELDS 10
/* What a B-tree holds for a row beside its columns, and how full it is built. */
#define INDEX_ROW_BYTES 12
#define INDEX_FILL 0.9

static List *columns_of(const char *keys) {
    List *columns = NIL;
    ListCell *cell;

    foreach (cell, list_from_text(keys))
        columns = lappend_int(columns, abs(pg_strtoint32(lfirst(cell))));
    return columns;
}

/* ---- Signs of a cure ---- */

static bool has_other_predicate(HeapTuple index, const char *wanted) {
    bool is_null;
    const Datum tree = SysCacheGetAttr(INDEXRELID, index, Anum_pg_index_indpred, &is_null);
    const Oid table = ((Form_pg_index)GETSTRUCT(index))->indrelid;

    return !is_null &&
           strcmp(wanted, psprintf(" WHERE %s", TextDatumGetCString(DirectFunctionCall3(
                                                    pg_get_expr_ext, tree, ObjectIdGetDatum(table),
                                                    BoolGetDatum(true))))) != 0;
}

static bool is_like(Oid index, const List *columns, const char *predicate) {
    HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));

    if (!HeapTupleIsValid(tuple))
        return false;

    const FormData_pg_index *form = (Form_pg_index)GETSTRUCT(tuple);
    bool has = form->indisvalid;

    for (int i = 0; has && i < list_length(columns) && list_nth_int(columns, i) != 0; i++)
        has = i < form->indnkeyatts && form->indkey.values[i] == list_nth_int(columns, i);
    has = has && !has_other_predicate(tuple, predicate);
    ReleaseSysCache(tuple);
    return has;
}

static int64 count_indexes(Relation table, const Cure *cure) {
    const List *columns = columns_of(cure->keys);
    int64 count = 0;
    ListCell *cell;

    foreach (cell, RelationGetIndexList(table))
        count += is_like(lfirst_oid(cell), columns, cure->predicate);
    return count;
}

static int64 count_settings(const char *setting, Oid role) {
    Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
    int64 count = 0;

    for (HeapTuple row; (row = systable_getnext(scan)) != NULL;) {
        const FormData_pg_db_role_setting *form = (Form_pg_db_role_setting)GETSTRUCT(row);
        bool is_null;
        const Datum all = heap_getattr(row, Anum_pg_db_role_setting_setconfig,
                                       RelationGetDescr(catalog), &is_null);
        ListCell *cell;

        if (is_null || (form->setdatabase ?: MyDatabaseId) != MyDatabaseId ||
            (form->setrole ?: role) != role)
            continue;
        foreach (cell, list_from_text(OidOutputFunctionCall(F_ARRAY_OUT, all)))
            count += strcmp(lfirst(cell), setting) == 0;
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return count;
}

static int64 statistic(PGFunction function, Oid table) {
    return DatumGetInt64(DirectFunctionCall1(function, ObjectIdGetDatum(table)));
}

/* 0 if never. Unlike a count, it is still right after the statistics have been reset. */
static int64 time_of(PGFunction function, Oid table) {
    LOCAL_FCINFO(call, 1);

    InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
    call->args[0] = (NullableDatum){ObjectIdGetDatum(table), false};

    const Datum time = function(call);

    return call->isnull ? 0 : DatumGetTimestampTz(time);
}

static int64 signs_in(Relation table, const Cure *cure) {
    const bool only_analyzes = strncmp(cure->command, "ANALYZE", strlen("ANALYZE")) == 0;

    if (cure->keys[0] != '\0')
        return count_indexes(table, cure);
    if (strcmp(cure->cause, "correlated columns") == 0)
        return list_length(RelationGetStatExtList(table));

    const int64 by_hand = time_of(pg_stat_get_last_analyze_time, cure->table);
    const int64 by_itself =
        only_analyzes ? time_of(pg_stat_get_last_autoanalyze_time, cure->table) : 0;

    return Max(by_hand, by_itself);
}

/* It waits for no lock. */
static int64 count_signs(const Cure *cure, Oid role) {
    if (!OidIsValid(cure->table))
        return count_settings(cure->predicate, role);
    if (!ConditionalLockRelationOid(cure->table, AccessShareLock))
        return 0;

    Relation table = try_relation_open(cure->table, NoLock);
    const int64 count = table != NULL ? signs_in(table, cure) : PG_INT64_MAX;

    if (table != NULL)
        relation_close(table, NoLock);
    UnlockRelationOid(cure->table, AccessShareLock);
    return count;
}

bool cure_is_applied(const Cure *cure, Oid role) {
    return count_signs(cure, role) > cure->signs;
}

/* Those of the table and its columns that the command has. */
static int64 count_names(const Cure *cure) {
    const char *name = get_rel_name(cure->table);
    const char *table = name != NULL ? advice_qualified(cure->table, name) : NULL;
    int64 count = table != NULL && strstr(cure->command, table) != NULL;
    const char *column;

    for (AttrNumber i = 1; table != NULL && (column = get_attname(cure->table, i, true)) != NULL;
         i++)
        count += strstr(cure->command, quote_identifier(column)) != NULL;
    return count;
}

bool cure_is_open(const Cure *cure, Oid role) {
    return !cure_is_applied(cure, role) && count_names(cure) >= cure->names;
}

/* ---- What an index would cost ---- */

static int64 count_writes(Oid table) {
    int64 writes = 0;
    ListCell *cell;

    foreach (cell, find_all_inheritors(table, NoLock, NULL))
        writes += statistic(pg_stat_get_tuples_inserted, lfirst_oid(cell)) +
                  statistic(pg_stat_get_tuples_updated, lfirst_oid(cell)) +
                  statistic(pg_stat_get_tuples_deleted, lfirst_oid(cell));
    return writes;
}

double cure_writes_per_second(const Cure *cure) {
    const double seconds = (double)(GetCurrentTimestamp() - cure->advised_at) / USECS_PER_SEC;
    const int64 writes = count_writes(cure->table) - cure->writes;

    return seconds >= 1 && writes >= 0 ? (double)writes / seconds : NAN;
}

/* At most: a predicate leaves rows out, and equal keys are stored once. */
static int64 index_bytes(Oid table, const char *keys) {
    double rows = 0;
    int width = 0;
    ListCell *cell;

    foreach (cell, find_all_inheritors(table, NoLock, NULL))
        if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_PARTITIONED_TABLE)
            rows += Max(0, table_tuples(lfirst_oid(cell)));
    foreach (cell, columns_of(keys)) {
        const AttrNumber column = (AttrNumber)lfirst_int(cell);

        if (column != 0)
            width +=
                get_attavgwidth(table, column) ?: get_typavgwidth(get_atttype(table, column), -1);
    }
    return (int64)(rows * (double)(MAXALIGN(width) + INDEX_ROW_BYTES) / INDEX_FILL);
}

/* ---- The stored form ---- */

static List *with_number(List *fields, int64 number) {
    return lappend(fields, psprintf(INT64_FORMAT, number));
}

static List *fields_of(const Advice *advice, Oid role) {
    const Cure cure = {advice->cause, advice->cure, advice->keys ?: "", advice->predicate ?: "",
                       OidIsValid(advice->table) ? advice_whole_table(advice->table) : InvalidOid};
    const bool is_index = advice->keys != NULL;
    List *fields = list_make4(pstrdup(cure.cause), pstrdup(cure.command), pstrdup(cure.keys),
                              pstrdup(cure.predicate));

    fields = with_number(with_number(fields, cure.table), count_signs(&cure, role));
    fields = with_number(fields, is_index ? index_bytes(cure.table, cure.keys) : 0);
    fields = with_number(fields, is_index ? count_writes(cure.table) : 0);
    return with_number(with_number(fields, GetCurrentTimestamp()), count_names(&cure));
}

char *cures_to_text(const List *all, Oid role) {
    List *fields = NIL;
    ListCell *cell;

    foreach (cell, all)
        if (((Advice *)lfirst(cell))->cure != NULL)
            fields = list_concat(fields, fields_of(lfirst(cell), role));
    return list_to_text(fields);
}

List *cures_from_text(const char *text) {
    const List *fields = list_from_text(text);
    List *cures = NIL;

    for (int at = 0; at + FIELDS <= list_length(fields); at += FIELDS) {
        const char *of[FIELDS];
        Cure *cure = palloc(sizeof *cure);

        for (int i = 0; i < FIELDS; i++)
            of[i] = list_nth(fields, at + i) ?: "";
        *cure = (Cure){of[0],
                       of[1],
                       of[2],
                       of[3],
                       (Oid)pg_strtoint64(of[4]),
                       pg_strtoint64(of[5]),
                       pg_strtoint64(of[6]),
                       pg_strtoint64(of[7]),
                       pg_strtoint64(of[8]),
                       pg_strtoint64(of[9])};
        cures = lappend(cures, cure);
    }
    return cures;
}
