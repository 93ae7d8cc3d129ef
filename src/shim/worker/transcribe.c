#include "shim/worker/transcribe.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "shim/base/settings.h"
#include "shim/request/export.h"
#include "shim/request/import.h"
#include "shim/worker/example_text.h"

static char *name_of(Oid role) {
    return OidIsValid(role) ? GetUserNameFromId(role, true) : NULL;
}

static bool has_text(const MirrorRow *row, MirrorColumn column, const char *text) {
    return strcmp(mirror_text(row, column) ?: "", text ?: "") == 0;
}

static void set_statement(MirrorRow *row, const char *json) {
    mirror_set(row, MIRROR_STATEMENT,
               json != NULL ? DatumGetPointer(DirectFunctionCall1(jsonb_in, CStringGetDatum(json)))
                            : NULL);
}

/* A pin that was restored from a database in another encoding keeps its bytes. */
static void set_query(MirrorRow *row, const char *query) {
    const bool is_valid =
        query != NULL && query[0] != '\0' && pg_verifymbstr(query, (int)strlen(query), true);

    mirror_set_text(row, MIRROR_QUERY, is_valid ? query : NULL);
}

/* The row keeps its text when the store has lost it, and a control's loses its values only under
 * keep_constants = off. Returns whether the row changed. */
static bool update_example(MirrorRow *row, const Directive *directive, bool guesses) {
    Jsonb *had = mirror_statement(row);

    if (had != NULL && (import_is_blank(&had->root) ||
                        (directive->pin == NULL && settings.keep_constants != KEEP_NOWHERE)))
        return false;

    const ExampleText example =
        had != NULL ? example_text_from_export(&had->root)
        : directive->pin != NULL
            ? example_text_of(&directive->pin->texts, directive->key.class_.userid)
            : example_text_find(&directive->key.class_, guesses);

    set_statement(row, example.json);
    if (directive->pin == NULL)
        set_query(row, example.query);
    return had != NULL || example.json != NULL;
}

bool transcribe(Relation mirror, const Directive *directive, MirrorRow *row, bool thorough) {
    const MarginClassKey *key = &directive->key.class_;
    const char *role = name_of(key->userid);
    const char *caller = name_of(key->caller);
    const bool is_new = row == NULL;

    if (OidIsValid(key->userid) != (role != NULL) || OidIsValid(key->caller) != (caller != NULL))
        return false;
    row = row ?: mirror_new_row();

    const Stored pin = directive->pin != NULL ? directive_saved_pin(directive) : (Stored){0};
    const char *whole_pin = directive->pin != NULL ? export_verdict(&pin, role) : NULL;
    const bool has_new_text =
        whole_pin == NULL && update_example(row, directive, is_new || thorough);

    if (!has_new_text && mirror_number(row, MIRROR_DIGEST) == directive->mark.digest &&
        has_text(row, MIRROR_ROLE, role) && has_text(row, MIRROR_CALLER, caller))
        return true;
    if (whole_pin != NULL)
        set_statement(row, whole_pin);
    if (directive->pin != NULL)
        set_query(row, pin.texts.of[MARGIN_TEXT_QUERY]);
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
