/* pg_margin_export. docs/reference.md gives the format, which import.c reads. */
#include "shim/base/compat.h"

#include "utils/builtins.h"
#include "utils/json.h"

#include "shim/base/json_fields.h"
#include "shim/base/privileges.h"
#include "shim/planner/sample.h"

static void add_text(StringInfo out, const char *name, const char *text) {
    appendStringInfo(out, ",\"%s\":", name);
    escape_json(out, text);
}

static void add_strings(StringInfo out, const char *name, List *strings) {
    appendStringInfo(out, ",\"%s\":", name);
    json_append_strings(out, strings);
}

static void add_flag(StringInfo out, const char *name, bool value) {
    appendStringInfo(out, ",\"%s\":%s", name, value ? "true" : "false");
}

static void add_verdict(StringInfo out, const Stored *stored, const char *role) {
    const char *const *texts = stored->texts.of;
    const MarginChoice *choice = &stored->variant.choice;
    const uint64_t *decisions = choice->outline.decisions;
    const long options = strtol(texts[MARGIN_TEXT_CURSOR_OPTIONS], NULL, 10);

    appendStringInfo(out, "{\"forbid\":%s,\"default_ms\":%.3f,\"winner_ms\":%.3f",
                     texts[MARGIN_TEXT_RULES], choice->replaced_ms, choice->winner_ms);
    add_text(out, "role", role);
    add_text(out, "query", texts[MARGIN_TEXT_QUERY]);
    add_strings(out, "parameter_types", list_from_text(texts[MARGIN_TEXT_PARAMETER_TYPES]));
    add_strings(out, "parameters", list_from_text(texts[MARGIN_TEXT_PARAMETERS]));
    add_strings(out, "settings", sample_settings(&stored->texts, SAMPLE_SESSION_SETTINGS));
    add_flag(out, "parallel", (options & CURSOR_OPT_PARALLEL_OK) != 0);
    add_flag(out, "generic", (options & CURSOR_OPT_GENERIC_PLAN) != 0);
    add_flag(out, "pinned", choice->state == MARGIN_PINNED);
    add_flag(out, "any_constants", stored->class_.class_.pinned_variant == stored->key.variant);
    add_text(out, "difference", texts[MARGIN_TEXT_CHOICE_DIFFERENCE]);
    add_text(out, "outline",
             psprintf("%08x-%016llx-%016llx-%016llx", choice->outline.shape,
                      (unsigned long long)decisions[0], (unsigned long long)decisions[1],
                      (unsigned long long)decisions[2]));
    appendStringInfoChar(out, '}');
}

static int by_query(const ListCell *left, const ListCell *right) {
    return strcmp(((Stored *)lfirst(left))->texts.of[MARGIN_TEXT_QUERY],
                  ((Stored *)lfirst(right))->texts.of[MARGIN_TEXT_QUERY]);
}

SQL_FUNCTION(pg_margin_export) {
    StoreFilter filter = {InvalidOid, MyDatabaseId, PG_ARGISNULL(0) ? 0 : PG_GETARG_INT64(0)};
    List *all = store_copy(&filter);
    StringInfoData out;
    int written = 0;
    int left_out = 0;
    ListCell *cell;

    list_sort(all, by_query);
    initStringInfo(&out);
    appendStringInfo(&out, "{\"pg_margin\":%d,\"verdicts\":[", EXPORT_FORMAT);
    foreach (cell, all) {
        const Stored *stored = lfirst(cell);
        const MarginState state = stored->variant.choice.state;
        const char *role = GetUserNameFromId(stored->key.class_.userid, true);

        if (!(margin_is_verdict(state) || state == MARGIN_PROPOSED) || role == NULL ||
            !may_read_statements_of(stored->key.class_.userid))
            continue;
        if (!sample_is_repeatable(&stored->texts) || sample_is_deparsed(&stored->texts) ||
            stored->texts.of[MARGIN_TEXT_RULES][0] == '\0') {
            left_out++;
            continue;
        }
        appendStringInfoString(&out, written++ > 0 ? "," : "");
        add_verdict(&out, stored, role);
    }
    appendStringInfoString(&out, "]}");
    if (left_out > 0)
        ereport(
            NOTICE,
            errmsg_plural("%d verdict is left out", "%d verdicts are left out", left_out, left_out),
            errdetail("A statement that is longer than %d bytes, has no text of its own, or runs "
                      "inside a SECURITY DEFINER function, cannot be repeated elsewhere.",
                      MAX_SAMPLE_BYTES));
    return DirectFunctionCall1(jsonb_in, CStringGetDatum(out.data));
}
