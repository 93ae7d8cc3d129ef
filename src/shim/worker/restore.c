#include "shim/worker/restore.h"

#include "shim/request/import.h"
#include "shim/statement/pin_lookup.h"
#include "shim/store/controls.h"
#include "shim/store/pins.h"
#include "shim/trial/subtransaction.h"

static _Noreturn void refuse(const char *reason) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg("%s", reason));
}

static Oid role_in(const MirrorRow *row, MirrorColumn column) {
    const char *name = mirror_text(row, column);

    return name != NULL ? get_role_oid(name, false) : InvalidOid;
}

static JsonbContainer *statement_in(const MirrorRow *row) {
    JsonbContainer *json = &mirror_statement(row)->root;

    if (!JsonContainerIsObject(json))
        refuse("its statement is not a JSON object");
    return json;
}

static MarginVariantKey restore_pin_by_name(const MirrorRow *row, const Directive *directive) {
    const MarginPinLookup *lookup = &directive->pin->class_.class_.lookup;
    ImportEntry entry = import_read_entry(statement_in(row));

    entry.replay.userid = directive->key.class_.caller;
    entry.restores = entry.pinned = true;
    if (entry.allowed.shape == 0)
        entry.allowed = directive->pin->variant.allowed;

    const char *refusal = import_adopt(&entry);

    if (entry.was_pinned)
        return entry.key;
    if (refusal != NULL)
        refuse(refusal);
    /* The application's wording: in the text that was kept, a function's variables are $1, $2. */
    if (lookup->wording != 0)
        entry.pin->lookup = *lookup;
    pins_put(list_make1(entry.pin), true);
    return entry.key;
}

static void take_key(Inspection *inspection, void *key) {
    *(MarginClassKey *)key = inspection->statement.key.class_;
}

/* Not that of a pin which it follows. */
static void take_own_key(Inspection *inspection, void *key) {
    const Statement *followed = &inspection->statement;
    Statement own;

    statement_read(&own, followed->query, followed->source, followed->cursor_options, NULL);
    *(MarginClassKey *)key = statement_class_key(own.queryid, own.tables);
}

static MarginClassKey key_by_name(const MirrorRow *row, Oid userid, ReplayWork take) {
    JsonbContainer *json = statement_in(row);
    Replay replay = import_read_statement(json);
    MarginClassKey key = {0};

    replay.userid = OidIsValid(userid) ? userid : get_role_oid(json_text(json, "role"), false);
    replay.only_reads = true;

    const char *error = replay_run(&replay, take, &key);

    if (error != NULL || key.queryid == 0)
        refuse(error ?: "its statement is not one that is watched here");
    return key;
}

/* Its tables may have been made again by the same restore, under the pins that it already has. */
static void find_pin(const MirrorRow *row, Directive *directive) {
    MarginClassKey *key = &directive->key.class_;
    const Stored *pin = directive->pin;

    if (!pin_lookup_find(key, pin->class_.class_.lookup.wording) && !row->nulls[MIRROR_STATEMENT]) {
        const MarginClassKey here = key_by_name(row, key->userid, take_key);

        key->queryid = here.queryid;
        key->tables = here.tables;
    }
    if (pin->variant.constants != 0)
        directive->key.variant = pin->variant.constants;
}

/* The same restore may have left it before, under a query id that no statement has any more. */
static void find_control(const MirrorRow *row, Directive *directive) {
    MarginClassKey *key = &directive->key.class_;
    int count;
    const MarginControl *controls = controls_list(&count);

    directive->first_queryid = directive->first_queryid ?: key->queryid;
    key->queryid =
        key_by_name(row, key->userid, directive->followed_queryid != 0 ? take_own_key : take_key)
            .queryid;
    for (const MarginControl *old = controls; old < controls + count; old++)
        if (old->dbid == key->dbid && old->userid == key->userid && old->queryid != key->queryid &&
            (old->first_queryid ?: old->queryid) == directive->first_queryid)
            controls_remove_one(old);
}

/* If so, it takes the key of the pin that there is. */
static bool is_pinned_here(Directive *directive) {
    const MarginClassKey *key = &directive->key.class_;
    const Stored *pin = directive->pin;
    const bool any_constants = is_for_any_constants(&pin->class_, &pin->key);
    ListCell *cell;

    foreach (cell, store_copy(&(StoreFilter){key->userid, key->dbid, key->queryid})) {
        const Stored *own = lfirst(cell);

        if (own->key.is_pin && memcmp(&own->key.class_, key, sizeof *key) == 0 &&
            (own->key.variant == directive->key.variant ||
             (any_constants ? is_for_any_constants(&own->class_, &own->key)
                            : own->variant.constants == directive->key.variant))) {
            directive->key = own->key;
            return true;
        }
    }
    return false;
}

static bool is_decided_here(Directive *directive) {
    const MarginClassKey *key = &directive->key.class_;
    int count;

    if (directive->pin != NULL)
        return is_pinned_here(directive);

    const MarginControl *controls = controls_list(&count);

    for (int i = 0; i < count; i++)
        if (controls[i].dbid == key->dbid && controls[i].userid == key->userid &&
            controls[i].queryid == key->queryid)
            return true;
    return false;
}

/* A pin that cannot be planned here keeps its old query id, until its statement runs and is known
 * by its wording. */
static bool can_be_found(const MirrorRow *row, const Directive *directive) {
    return mirror_may_keep_ids(row) || !row->nulls[MIRROR_STATEMENT] ||
           (directive->pin != NULL && directive->pin->class_.class_.lookup.wording != 0);
}

static MarginVariantKey restore(const MirrorRow *row) {
    Directive *directive = mirror_directive(row);

    if (row->nulls[MIRROR_RECORD] && !row->nulls[MIRROR_STATEMENT])
        refuse("it was dumped by a role that may not see its constants");
    if (directive == NULL)
        refuse("its record is damaged, or from a later release of pg_margin");
    if (!can_be_found(row, directive))
        refuse("only its old query id is known, which means nothing here");

    MarginClassKey *key = &directive->key.class_;
    const bool by_name = !mirror_keeps_ids(row) && !row->nulls[MIRROR_STATEMENT];

    key->dbid = MyDatabaseId;
    key->userid = role_in(row, MIRROR_ROLE);
    key->caller = role_in(row, MIRROR_CALLER);
    if (directive->pin != NULL && !(OidIsValid(key->userid) && OidIsValid(key->caller)))
        refuse("it names no role");
    if (by_name && directive->pin != NULL && !import_is_blank(statement_in(row)))
        return restore_pin_by_name(row, directive);
    if (directive->pin != NULL && !mirror_keeps_ids(row))
        find_pin(row, directive);
    else if (by_name)
        find_control(row, directive);
    /* A template's pins would otherwise fill the store, a copy at a time. */
    if (!is_decided_here(directive) &&
        ((directive->pin != NULL && !pins_have_room()) || !directive_apply(directive)))
        refuse("there are too many pins or controls");
    return directive->key;
}

const char *restore_row(const MirrorRow *row, MarginVariantKey *key) {
    const Subtransaction subtransaction = subtransaction_begin();
    ErrorData *volatile error = NULL;

    PG_TRY();
    { *key = restore(row); }
    PG_CATCH();
    { error = subtransaction_catch(&subtransaction); }
    PG_END_TRY();
    subtransaction_roll_back(&subtransaction);
    return error != NULL ? error->message : NULL;
}

bool restore_may_succeed(const MirrorRow *row) {
    const Directive *directive = mirror_directive(row);

    return directive != NULL && can_be_found(row, directive);
}
