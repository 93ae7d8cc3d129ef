/* The rows of _pg_margin.mirror, which sql/pg_margin--1.3.sql describes. */
#pragma once

#include "shim/store/directives.h"

#include "utils/jsonb.h"
#include "utils/rel.h"

typedef enum MirrorColumn {
    MIRROR_KIND,
    MIRROR_ROLE,
    MIRROR_CALLER,
    MIRROR_QUERYID,
    MIRROR_QUERY,
    MIRROR_STATEMENT,
    MIRROR_RECORD,
    MIRROR_ORIGIN, /* a dump leaves out this and the rest */
    MIRROR_IDENTITY,
    MIRROR_DIGEST,
    MIRROR_WAITING,
    MIRROR_COLUMNS
} MirrorColumn;

typedef struct MirrorRow {
    ItemPointerData place;
    Datum values[MIRROR_COLUMNS];
    bool nulls[MIRROR_COLUMNS];
} MirrorRow;

/* InvalidOid without the extension, or with its objects of before 1.2. */
Oid mirror_oid(void);
Oid mirror_inbox_oid(void);
bool mirror_is_inbox(const RangeVar *name);
/* At commit, tells the keeper here and on each standby that this database's mirror has changed. */
void mirror_announce(void);

/* A list of MirrorRow, as of the active snapshot. */
List *mirror_read(Relation mirror);
MirrorRow *mirror_new_row(void);
/* Both announce the change. A row that was read replaces its earlier self. */
void mirror_write(Relation mirror, MirrorRow *row);
void mirror_delete(Relation mirror, MirrorRow *row);
/* Adds a row of the inbox, to be restored. */
void mirror_receive(Relation mirror, HeapTuple restored, TupleDesc descriptor);
/* Receives the rows that reached the inbox while its trigger was disabled. */
void mirror_empty_inbox(Relation mirror);

/* NULL stands for SQL's NULL. */
void mirror_set(MirrorRow *row, MirrorColumn column, const void *value);
void mirror_set_text(MirrorRow *row, MirrorColumn column, const char *text);
void mirror_set_number(MirrorRow *row, MirrorColumn column, uint64 number);
char *mirror_text(const MirrorRow *row, MirrorColumn column);
uint64 mirror_number(const MirrorRow *row, MirrorColumn column);
Jsonb *mirror_statement(const MirrorRow *row);
Directive *mirror_directive(const MirrorRow *row);

void mirror_set_origin(MirrorRow *row);
/* It was written for this very database, here or on the primary, and does not wait. */
bool mirror_is_own(const MirrorRow *row);
/* It was written in this cluster, perhaps for a template: its query id holds. */
bool mirror_keeps_ids(const MirrorRow *row);
/* It was written by this major version. pg_upgrade still changes the query id of a statement that
 * calls a function or an operator which is not built in. */
bool mirror_may_keep_ids(const MirrorRow *row);
