/* pg_margin_import: reads the whole document first, so that a bad one changes nothing. */
#include "shim/base/compat.h"

#include "shim/base/json_fields.h"
#include "shim/base/privileges.h"
#include "shim/driver/remember.h"
#include "shim/driver/replay.h"
#include "shim/planner/rules_json.h"
#include "shim/sql/rows.h"
#include "shim/store/controls.h"
#include "shim/store/persist.h"
#include "shim/store/pins.h"

#define LONGEST_MS 1e12

typedef struct Entry {
    const char *role;
    Replay replay;
    JsonbContainer *rules;
    MarginOutline outline;
    double default_ms;
    double winner_ms;
    bool pinned;
    bool any_constants;

    MarginVariantKey key; /* here, once its statement has been read */
    const char *refusal;
} Entry;

static void refuse_field(const char *name, const char *requirement) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("\"%s\" must %s", name, requirement));
}

static bool read_flag(JsonbContainer *json, const char *name) {
    return json_field(json, name, JSON_BOOLEAN)->val.boolean;
}

static double read_ms(JsonbContainer *json, const char *name) {
    double ms = json_number(json, name);

    if (ms < 0 || ms > LONGEST_MS)
        refuse_field(name, "be a time in milliseconds");
    return ms;
}

static MarginOutline read_outline(JsonbContainer *json) {
    const char *text = json_text(json, "outline");
    unsigned long long decisions[3];
    unsigned shape = 0;
    int length = 0;

    if (sscanf(text, "%8x-%16llx-%16llx-%16llx%n", &shape, &decisions[0], &decisions[1],
               &decisions[2], &length) != 4 ||
        text[length] != '\0' || shape == 0)
        refuse_field("outline", "be as pg_margin_export() wrote it");
    return (MarginOutline){{decisions[0], decisions[1], decisions[2]}, shape};
}

static Entry read_entry(JsonbContainer *json) {
    Entry entry = {
        json_text(json, "role"),
        {InvalidOid, json_text(json, "query"), json_strings(json, "parameter_types", false),
         json_strings(json, "parameters", true), json_strings(json, "settings", false), false,
         (read_flag(json, "parallel") ? CURSOR_OPT_PARALLEL_OK : 0) |
             (read_flag(json, "generic") ? CURSOR_OPT_GENERIC_PLAN : 0)},
        json_container(json, "forbid", JSON_OBJECT),
        read_outline(json),
        read_ms(json, "default_ms"),
        read_ms(json, "winner_ms"),
        read_flag(json, "pinned"),
        read_flag(json, "any_constants")};

    if (list_length(entry.replay.parameters) != list_length(entry.replay.parameter_types))
        refuse_field("parameters", "be as many as \"parameter_types\"");
    if (list_length(entry.replay.settings) % 2 != 0)
        refuse_field("settings", "have a value after each name");
    rules_from_json(entry.rules, NULL);
    return entry;
}

static void name_entry(void *number) {
    errcontext("entry %u of \"verdicts\"", *(uint32 *)number + 1);
}

static Entry *read_document(Jsonb *document, uint32 *count) {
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
    Entry *entries = palloc((JsonContainerSize(verdicts) + 1) * sizeof *entries);
    ErrorContextCallback context = {error_context_stack, name_entry, count};

    error_context_stack = &context;
    for (*count = 0; *count < JsonContainerSize(verdicts); ++*count)
        entries[*count] = read_entry(
            json_expect(getIthJsonbValueFromContainer(verdicts, *count), JSON_OBJECT, "an entry")
                ->val.binary.data);
    error_context_stack = context.previous;
    return entries;
}

static const char *obstacle_to(const Inspection *inspection) {
    const MarginState state = inspection->memory.variant.choice.state;

    if (inspection->skip != MARGIN_SKIP_NONE)
        return margin_skip_text(inspection->skip);
    if (inspection->hazard != MARGIN_NO_OBSTACLE)
        return margin_obstacle_text(inspection->hazard);
    if (state == MARGIN_PINNED || controls_find(&inspection->statement.key.class_) != 0)
        return "the statement is pinned, rejected or excluded here";
    return NULL;
}

/* A check without trials finds the plan again, by its recipe or else by its outline. */
static void adopt(Inspection *inspection, void *argument) {
    Entry *entry = argument;
    MarginVariant *variant = &inspection->memory.variant;
    const uint32 epoch = variant->epoch;

    entry->key = inspection->statement.key;
    entry->refusal = obstacle_to(inspection);
    if (entry->refusal != NULL)
        return;

    MarginRecipe recipe = rules_from_json(entry->rules, &inspection->statement);

    margin_import(variant, &recipe, &entry->outline, entry->default_ms, entry->winner_ms,
                  inspection->request.occasion.now);
    variant->epoch = epoch;
    inspection->request.occasion.obstacle = MARGIN_EXPLAINING;
    inspection->request.occasion.may_steer = true;

    Check *check = inspect_check(inspection);
    const MarginChoice *choice = &check->result->variant.choice;
    Texts texts = remember_texts(check);

    if (choice->state != MARGIN_PROBATION)
        entry->refusal = choice->grounds == MARGIN_NO_LONGER_PLANNED
                             ? "its plan cannot be made here"
                             : margin_grounds_text(choice->grounds);
    else if (!remember_check(check, check->result, &texts))
        entry->refusal = "the store is full, or the statement changed meanwhile";
    else
        entry->refusal = NULL;
}

static const char *import_entry(Entry *entry, Oid as_role) {
    Oid userid = OidIsValid(as_role) ? as_role : get_role_oid(entry->role, true);

    if (!OidIsValid(userid))
        return psprintf("role \"%s\" does not exist", entry->role);
    if (!may_act_as(userid))
        return psprintf("permission denied to act as role \"%s\"",
                        GetUserNameFromId(userid, false));
    entry->replay.userid = userid;
    return replay_run(&entry->replay, adopt, entry) ?: entry->refusal;
}

static void pin_entries(const Entry *entries, uint32 count) {
    bool any = false;

    for (const Entry *entry = entries; entry < entries + count; entry++) {
        const MarginClassKey *key = &entry->key.class_;

        if (entry->pinned && entry->refusal == NULL)
            any |= pins_add(&(StoreFilter){key->userid, key->dbid, key->queryid},
                            entry->key.variant, entry->any_constants) > 0;
    }
    if (any)
        persist_pins();
}

SQL_FUNCTION(pg_margin_import) {
    const Oid as_role = PG_ARGISNULL(1) ? InvalidOid : PG_GETARG_OID(1);
    uint32 count = 0;
    Entry *entries =
        read_document(DatumGetJsonbP(required_argument(fcinfo, 0, "document")), &count);

    inspect_require_own_turn();
    InitMaterializedSRF(fcinfo, 0);
    for (uint32 i = 0; i < count; i++) {
        Entry *entry = &entries[i];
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
