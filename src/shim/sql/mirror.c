/* pg_margin_sync, and the functions behind the mirror. */
#include "shim/base/compat.h"

#include "access/table.h"
#include "commands/trigger.h"
#include "funcapi.h"
#include "utils/builtins.h"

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

SQL_FUNCTION(pg_margin_shown) {
    Texts texts = texts_unpack(NULL);

    texts.of[MARGIN_TEXT_QUERY] = TextDatumGetCString(PG_GETARG_DATUM(0));
    return CStringGetTextDatum(texts_to_show(&texts).of[MARGIN_TEXT_QUERY]);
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
