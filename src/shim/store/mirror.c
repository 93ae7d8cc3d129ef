#include "shim/store/mirror.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_database.h"
#include "commands/extension.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "shim/store/file.h"

#define SCHEMA "_pg_margin"
#define MIRROR "mirror"
#define INBOX "inbox"

/* Until the extension is updated, anyone may have taken the name. */
static Oid member_named(const char *name) {
    const Oid extension = get_extension_oid("pg_margin", true);
    const Oid relid = get_relname_relid(name, get_namespace_oid(SCHEMA, true));

    return OidIsValid(extension) && OidIsValid(relid) &&
                   getExtensionOfObject(RelationRelationId, relid) == extension
               ? relid
               : InvalidOid;
}

Oid mirror_oid(void) {
    return member_named(MIRROR);
}

Oid mirror_inbox_oid(void) {
    return member_named(INBOX);
}

bool mirror_is_inbox(const RangeVar *name) {
    return name->schemaname != NULL && strcmp(name->schemaname, SCHEMA) == 0 &&
           strcmp(name->relname, INBOX) == 0;
}

/* The keeper is in no database, and hears only of the shared catalogs. The message travels in the
 * commit record, which needs no library to replay, and costs the others one cached row. */
void mirror_announce(void) {
    static FullTransactionId announced;

    if (FullTransactionIdEquals(announced, GetCurrentFullTransactionId()))
        return;

    Relation databases = table_open(DatabaseRelationId, AccessShareLock);
    HeapTuple database = SearchSysCacheCopy1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));

    CacheInvalidateHeapTuple(databases, database, NULL);
    table_close(databases, AccessShareLock);
    announced = GetCurrentFullTransactionId();
}

/* ---- Rows ---- */

MirrorRow *mirror_new_row(void) {
    MirrorRow *row = palloc0(sizeof *row);

    memset(row->nulls, true, sizeof row->nulls);
    return row;
}

static MirrorRow *row_of(HeapTuple tuple, TupleDesc descriptor, int columns) {
    MirrorRow *row = mirror_new_row();

    if (descriptor->natts != columns)
        ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
                errmsg("a relation in schema \"%s\" has been altered", SCHEMA));
    heap_deform_tuple(heap_copytuple(tuple), descriptor, row->values, row->nulls);
    return row;
}

List *mirror_read(Relation mirror) {
    TableScanDesc scan = table_beginscan(mirror, GetActiveSnapshot(), 0, NULL);
    List *rows = NIL;

    for (HeapTuple tuple; (tuple = heap_getnext(scan, ForwardScanDirection)) != NULL;) {
        rows = lappend(rows, row_of(tuple, RelationGetDescr(mirror), MIRROR_COLUMNS));
        ((MirrorRow *)llast(rows))->place = tuple->t_self;
    }
    table_endscan(scan);
    return rows;
}

void mirror_write(Relation mirror, MirrorRow *row) {
    HeapTuple tuple = heap_form_tuple(RelationGetDescr(mirror), row->values, row->nulls);

    if (ItemPointerIsValid(&row->place))
        CatalogTupleDelete(mirror, &row->place);
    /* An output plugin that takes no publication would pass the row on. */
    heap_insert(mirror, tuple, GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, NULL);
    heap_freetuple(tuple);
    mirror_announce();
}

void mirror_delete(Relation mirror, MirrorRow *row) {
    CatalogTupleDelete(mirror, &row->place);
    mirror_announce();
}

void mirror_receive(Relation mirror, HeapTuple restored, TupleDesc descriptor) {
    MirrorRow *row = row_of(restored, descriptor, MIRROR_ORIGIN);

    mirror_set_text(row, MIRROR_WAITING, "it has not been tried yet");
    mirror_write(mirror, row);
}

void mirror_empty_inbox(Relation mirror) {
    Relation inbox = table_open(mirror_inbox_oid(), RowExclusiveLock);
    TableScanDesc scan = table_beginscan(inbox, GetActiveSnapshot(), 0, NULL);

    for (HeapTuple tuple; (tuple = heap_getnext(scan, ForwardScanDirection)) != NULL;) {
        mirror_receive(mirror, tuple, RelationGetDescr(inbox));
        CatalogTupleDelete(inbox, &tuple->t_self);
    }
    table_endscan(scan);
    table_close(inbox, NoLock);
    CommandCounterIncrement();
    UpdateActiveSnapshotCommandId();
}

/* ---- Columns ---- */

void mirror_set(MirrorRow *row, MirrorColumn column, const void *value) {
    row->values[column] = PointerGetDatum(value);
    row->nulls[column] = value == NULL;
}

void mirror_set_text(MirrorRow *row, MirrorColumn column, const char *text) {
    mirror_set(row, column, text != NULL ? cstring_to_text(text) : NULL);
}

void mirror_set_number(MirrorRow *row, MirrorColumn column, uint64 number) {
    row->values[column] = UInt64GetDatum(number);
    row->nulls[column] = false;
}

char *mirror_text(const MirrorRow *row, MirrorColumn column) {
    return row->nulls[column] ? NULL : TextDatumGetCString(row->values[column]);
}

uint64 mirror_number(const MirrorRow *row, MirrorColumn column) {
    return row->nulls[column] ? 0 : DatumGetUInt64(row->values[column]);
}

Jsonb *mirror_statement(const MirrorRow *row) {
    return row->nulls[MIRROR_STATEMENT] ? NULL : DatumGetJsonbP(row->values[MIRROR_STATEMENT]);
}

Directive *mirror_directive(const MirrorRow *row) {
    return row->nulls[MIRROR_RECORD]
               ? NULL
               : directive_decode(DatumGetByteaPP(row->values[MIRROR_RECORD]));
}

/* ---- Where a row comes from ---- */

static char *this_cluster(void) {
    return psprintf("%d/" UINT64_FORMAT "/", SERVER_MAJOR, GetSystemIdentifier());
}

static char *this_origin(void) {
    return psprintf("%s%u", this_cluster(), MyDatabaseId);
}

void mirror_set_origin(MirrorRow *row) {
    mirror_set_text(row, MIRROR_ORIGIN, this_origin());
}

bool mirror_is_own(const MirrorRow *row) {
    return row->nulls[MIRROR_WAITING] &&
           strcmp(mirror_text(row, MIRROR_ORIGIN) ?: "", this_origin()) == 0;
}

bool mirror_keeps_ids(const MirrorRow *row) {
    const char *cluster = this_cluster();

    return strncmp(mirror_text(row, MIRROR_ORIGIN) ?: "", cluster, strlen(cluster)) == 0;
}

bool mirror_may_keep_ids(const MirrorRow *row) {
    return strtol(mirror_text(row, MIRROR_ORIGIN) ?: "", NULL, 10) == SERVER_MAJOR;
}
