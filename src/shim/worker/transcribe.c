#include "shim/worker/transcribe.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "shim/base/settings.h"
#include "shim/driver/export.h"
#include "shim/worker/witness.h"

static char *name_of(Oid role) {
    return OidIsValid(role) ? GetUserNameFromId(role, true) : NULL;
}

static bool has_text(const MirrorRow *row, MirrorColumn column, const char *text) {
    return strcmp(mirror_text(row, column) ?: "", text ?: "") == 0;
}

static void set_statement(MirrorRow *row, const char *json, const char *query) {
    mirror_set(row, MIRROR_STATEMENT,
               json != NULL ? DatumGetPointer(DirectFunctionCall1(jsonb_in, CStringGetDatum(json)))
                            : NULL);
    /* A pin that was restored from a database in another encoding keeps its bytes. */
    mirror_set_text(row, MIRROR_QUERY,
                    query[0] != '\0' && pg_verifymbstr(query, (int)strlen(query), true) ? query
                                                                                        : NULL);
}

/* The row keeps its text when the store has lost it. Returns whether the row changed. */
static bool update_text_of_control(MirrorRow *row, const MarginClassKey *key, bool guesses) {
    const bool had_text = !row->nulls[MIRROR_STATEMENT];

    if (!settings.keep_constants) {
        set_statement(row, NULL, "");
        return had_text;
    }

    const Witness witness = had_text ? (Witness){0} : witness_find(key, guesses);

    if (witness.json != NULL)
        set_statement(row, witness.json, witness.query);
    return witness.json != NULL;
}

bool transcribe(Relation mirror, const Directive *directive, MirrorRow *row, bool thorough) {
    const MarginClassKey *key = &directive->key.class_;
    const char *role = name_of(key->userid);
    const char *caller = name_of(key->caller);
    const bool is_new = row == NULL;

    if (OidIsValid(key->userid) != (role != NULL) || OidIsValid(key->caller) != (caller != NULL))
        return false;
    row = row ?: mirror_new_row();

    const bool has_new_text =
        directive->pin == NULL && update_text_of_control(row, key, is_new || thorough);

    if (!has_new_text && mirror_number(row, MIRROR_DIGEST) == directive->mark.digest &&
        has_text(row, MIRROR_ROLE, role) && has_text(row, MIRROR_CALLER, caller))
        return true;
    if (directive->pin != NULL)
        set_statement(row, export_verdict(directive->pin, role),
                      directive->pin->texts.of[MARGIN_TEXT_QUERY]);
    else if (is_new && row->nulls[MIRROR_STATEMENT])
        ereport(LOG,
                errmsg("pg_margin has no text for the control on query id " INT64_FORMAT,
                       (int64)key->queryid),
                errdetail("It reaches standbys, but will not be in force after a restore from a "
                          "dump or an upgrade to another major version."));
    mirror_set_text(row, MIRROR_KIND, directive_kind_name(directive->control));
    mirror_set_text(row, MIRROR_ROLE, role);
    mirror_set_text(row, MIRROR_CALLER, caller);
    mirror_set_number(row, MIRROR_QUERYID, key->queryid);
    mirror_set(row, MIRROR_RECORD, directive_encode(directive));
    mirror_set_origin(row);
    mirror_set_number(row, MIRROR_IDENTITY, directive->mark.identity);
    mirror_set_number(row, MIRROR_DIGEST, directive->mark.digest);
    mirror_write(mirror, row);
    return true;
}
