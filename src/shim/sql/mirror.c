/* pg_margin_sync, and the functions behind the mirror. */
#include "shim/base/compat.h"

#include "access/table.h"
#include "commands/trigger.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "shim/base/privileges.h"
#include "shim/request/import.h"
#include "shim/store/disclosure.h"
#include "shim/store/mirror.h"
#include "shim/store/persist.h"
#include "shim/store/upkeep.h"

SQL_FUNCTION(pg_margin_sync) {
    if (!shared_by_connections())
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the store of this connection cannot be saved"),
                errhint("Add pg_margin to shared_preload_libraries."));
    if (!persist_write_pins(WARNING) || !persist_write_store(WARNING))
        ereport(ERROR, errcode(ERRCODE_IO_ERROR), errmsg("could not save the store"));
    PG_RETURN_INT32(upkeep_restore());
}

/* The mirror's definition: to refresh it changes nothing, and to create it brings a visitor. */
SQL_FUNCTION(pg_margin_mirrored) {
    const ReturnSetInfo *result = (ReturnSetInfo *)fcinfo->resultinfo;
    const Oid relid = mirror_oid();
    ListCell *cell;

    InitMaterializedSRF(fcinfo, 0);
    mirror_announce();
    if (!OidIsValid(relid))
        return 0;

    Relation mirror = table_open(relid, AccessShareLock);
    List *rows = mirror_read(mirror);

    foreach (cell, rows)
        tuplestore_putvalues(result->setResult, result->setDesc,
                             ((MirrorRow *)lfirst(cell))->values,
                             ((MirrorRow *)lfirst(cell))->nulls);
    table_close(mirror, NoLock);
    return 0;
}

static const char *query_to_show(const char *query) {
    Texts texts = texts_unpack(NULL);

    texts.of[MARGIN_TEXT_QUERY] = query;
    return texts_to_show(&texts).of[MARGIN_TEXT_QUERY];
}

SQL_FUNCTION(pg_margin_shown) {
    return CStringGetTextDatum(query_to_show(TextDatumGetCString(PG_GETARG_DATUM(0))));
}

/* pg_dump shows a warning only when it is verbose, so the dump says it too. */
static void leave_out(MirrorRow *row) {
    const char *note =
        "{\"WARNING\": \"this pin is left out, as its constants are hidden from the role\"}";

    ereport(WARNING, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("this dump leaves out the pg_margin pin of query id " INT64_FORMAT,
                   (int64)mirror_number(row, MIRROR_QUERYID)),
            errdetail("It is for particular constants, which you may not see."),
            errhint("Dump as a superuser, or grant SET on parameter pg_margin.show_constants."));
    mirror_set(row, MIRROR_RECORD, NULL);
    mirror_set(row, MIRROR_STATEMENT,
               DatumGetPointer(DirectFunctionCall1(jsonb_in, CStringGetDatum(note))));
}

/* A number can be had back from its hash, so that must go too. The texts have constants if an
 * earlier release or keep_constants = on wrote them. */
static void hide_constants(MirrorRow *row) {
    const Directive *directive = directive_without_hashes(mirror_directive(row));
    Jsonb *statement = mirror_statement(row);

    mirror_set(row, MIRROR_RECORD, directive != NULL ? directive_encode(directive) : NULL);
    if (statement != NULL && !import_is_blank(&statement->root))
        mirror_set(row, MIRROR_STATEMENT, NULL);
    if (!row->nulls[MIRROR_QUERY])
        mirror_set_text(row, MIRROR_QUERY, query_to_show(mirror_text(row, MIRROR_QUERY)));
    if (directive == NULL)
        leave_out(row);
}

SQL_FUNCTION(pg_margin_own_rows) {
    const ReturnSetInfo *result = (ReturnSetInfo *)fcinfo->resultinfo;
    const char *role = GetUserNameFromId(GetUserId(), false);
    Relation mirror = table_open(mirror_oid(), AccessShareLock);
    List *rows = mirror_read(mirror);
    ListCell *cell;

    InitMaterializedSRF(fcinfo, 0);
    foreach (cell, rows) {
        MirrorRow *row = lfirst(cell);

        if (strcmp(mirror_text(row, MIRROR_ROLE) ?: "", role) != 0)
            continue;
        if (!may_see_constants())
            hide_constants(row);
        tuplestore_putvalues(result->setResult, result->setDesc, row->values, row->nulls);
    }
    table_close(mirror, NoLock);
    return 0;
}

/* The inbox's trigger. A row speaks for any role, so only a superuser's is taken. */
SQL_FUNCTION(pg_margin_receive) {
    const TriggerData *trigger = (TriggerData *)fcinfo->context;

    if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event))
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be called as a trigger for each row"));
    if (!superuser()) {
        ereport(WARNING, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("a pin or control of pg_margin was not restored"),
                errhint("Restore the data of table _pg_margin.inbox as a superuser."));
        return PointerGetDatum(NULL);
    }

    Relation mirror = table_open(mirror_oid(), RowExclusiveLock);

    mirror_receive(mirror, trigger->tg_trigtuple, RelationGetDescr(trigger->tg_relation));
    table_close(mirror, NoLock);
    return PointerGetDatum(NULL);
}
