/* pg_margin_import: reads the whole document first, so that a bad one changes nothing. */
#include "shim/base/compat.h"

#include "shim/base/json_fields.h"
#include "shim/base/privileges.h"
#include "shim/request/import.h"
#include "shim/sql/rows.h"
#include "shim/store/persist.h"
#include "shim/store/pins.h"

static void name_entry(void *number) {
    errcontext("entry %u of \"verdicts\"", *(uint32 *)number + 1);
}

static ImportEntry *read_document(Jsonb *document, uint32 *count) {
    JsonbContainer *root = &document->root;

    if (!JsonContainerIsObject(root) ||
        getKeyJsonValueFromContainer(root, "pg_margin", 9, NULL) == NULL)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("document is not an export of pg_margin"),
                errhint("Pass the result of pg_margin_export()."));
    if (json_number(root, "pg_margin") != EXPORT_FORMAT)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("export format %g is not supported", json_number(root, "pg_margin")),
                errdetail("This version of pg_margin reads format %d.", EXPORT_FORMAT),
                errhint("Update pg_margin on this server."));

    JsonbContainer *verdicts = json_container(root, "verdicts", JSON_ARRAY);
    ImportEntry *entries = palloc((JsonContainerSize(verdicts) + 1) * sizeof *entries);
    ErrorContextCallback context = {error_context_stack, name_entry, count};

    error_context_stack = &context;
    for (*count = 0; *count < JsonContainerSize(verdicts); ++*count)
        entries[*count] = import_read_entry(
            json_expect(getIthJsonbValueFromContainer(verdicts, *count), JSON_OBJECT, "an entry")
                ->val.binary.data);
    error_context_stack = context.previous;
    return entries;
}

static const char *import_entry(ImportEntry *entry, Oid as_role) {
    Oid userid = OidIsValid(as_role) ? as_role : get_role_oid(entry->role, true);

    if (!OidIsValid(userid))
        return psprintf("role \"%s\" does not exist", entry->role);
    if (!may_act_as(userid))
        return psprintf("permission denied to act as role \"%s\"",
                        GetUserNameFromId(userid, false));
    entry->replay.userid = userid;
    return import_adopt(entry);
}

static void pin_entries(const ImportEntry *entries, uint32 count) {
    List *pins = NIL;

    for (const ImportEntry *entry = entries; entry < entries + count; entry++)
        if (entry->pin != NULL)
            pins = lappend(pins, entry->pin);
    if (pins == NIL)
        return;
    pins_put(pins, superuser());
    persist_pins();
}

SQL_FUNCTION(pg_margin_import) {
    const Oid as_role = PG_ARGISNULL(1) ? InvalidOid : PG_GETARG_OID(1);
    uint32 count = 0;
    ImportEntry *entries =
        read_document(DatumGetJsonbP(required_argument(fcinfo, 0, "document")), &count);

    inspect_require_own_turn();
    InitMaterializedSRF(fcinfo, 0);
    for (uint32 i = 0; i < count; i++) {
        ImportEntry *entry = &entries[i];
        Row row = {0};

        entry->refusal = import_entry(entry, as_role);
        row_add(&row, Int32GetDatum((int32)i + 1), true);
        row_bigint(&row, (int64)entry->key.class_.queryid, entry->key.class_.queryid != 0);
        row_text(&row, entry->replay.text);
        row_bool(&row, entry->refusal == NULL);
        row_text(&row, entry->refusal);
        row_emit(fcinfo, &row);
    }
    pin_entries(entries, count);
    return 0;
}
