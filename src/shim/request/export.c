#include "shim/request/export.h"

#include "utils/json.h"

#include "shim/base/json_fields.h"
#include "shim/statement/sample.h"
#include "shim/store/pins.h"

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

bool export_has_text(const Texts *texts) {
    return sample_is_repeatable(texts) && !sample_is_deparsed(texts);
}

Replay export_replay(const Texts *texts, Oid userid) {
    Replay replay = replay_of(userid, texts);

    replay.settings = sample_settings(texts, SAMPLE_SESSION_SETTINGS);
    replay.only_these_settings = false;
    return replay;
}

static StringInfo begin_entry(const Replay *statement, const char *role) {
    StringInfo out = makeStringInfo();

    appendStringInfoString(out, "{\"role\":");
    escape_json(out, role);
    add_text(out, "query", statement->text);
    add_strings(out, "parameter_types", statement->parameter_types);
    add_strings(out, "parameters", statement->parameters);
    add_strings(out, "settings", statement->settings);
    add_flag(out, "parallel", (statement->cursor_options & CURSOR_OPT_PARALLEL_OK) != 0);
    add_flag(out, "generic", (statement->cursor_options & CURSOR_OPT_GENERIC_PLAN) != 0);
    if ((statement->cursor_options & CURSOR_OPTIONS) != 0)
        appendStringInfo(out, ",\"cursor\":%d", statement->cursor_options & ALL_CURSOR_OPTIONS);
    return out;
}

char *export_statement(const Replay *statement, const char *role, bool is_blank) {
    return psprintf("%s%s}", begin_entry(statement, role)->data, is_blank ? ",\"blank\":true" : "");
}

/* One from an earlier release has no fine part. */
static void add_outline(StringInfo out, const char *name, const MarginOutline *outline) {
    const uint64_t *decisions = outline->decisions;
    StringInfo digits = makeStringInfo();

    add_text(out, name,
             psprintf("%08x-%016llx-%016llx-%016llx", outline->shape,
                      (unsigned long long)decisions[0], (unsigned long long)decisions[1],
                      (unsigned long long)decisions[2]));
    for (int i = 0; i < MARGIN_FINE_WORDS; i++)
        appendStringInfo(digits, "%016llx", (unsigned long long)outline->fine[i]);
    if (digits->data[strspn(digits->data, "0")] != '\0')
        add_text(out, psprintf("fine_%s", name), digits->data);
}

char *export_verdict(const Stored *stored, const char *role) {
    const char *const *texts = stored->texts.of;
    const MarginChoice *choice = &stored->variant.choice;
    const char *rules = margin_forbids_nothing(&choice->recipe)
                            ? "{\"families\":[],\"decisions\":[]}"
                            : texts[MARGIN_TEXT_RULES];

    if (!export_has_text(&stored->texts) || rules[0] == '\0' || choice->outline.shape == 0)
        return NULL;

    const Replay statement = export_replay(&stored->texts, InvalidOid);
    StringInfo out = begin_entry(&statement, role);

    appendStringInfo(out, ",\"forbid\":%s,\"default_ms\":%.3f,\"winner_ms\":%.3f", rules,
                     choice->replaced_ms, choice->winner_ms);
    add_flag(out, "pinned", choice->state == MARGIN_PINNED);
    add_flag(out, "any_constants", is_for_any_constants(&stored->class_, &stored->key));
    if (stored->key.variant == KEY_OF_NO_CONSTANTS)
        add_flag(out, "only_other_constants", true);
    if (choice->state == MARGIN_PINNED &&
        (choice->grounds == MARGIN_FORCED || choice->grounds == MARGIN_FROZEN))
        add_text(out, "grounds", choice->grounds == MARGIN_FORCED ? "forced" : "frozen");
    add_text(out, "difference", texts[MARGIN_TEXT_CHOICE_DIFFERENCE]);
    add_outline(out, "outline", &choice->outline);
    if (stored->key.is_pin && stored->variant.allowed.shape != 0)
        add_outline(out, "allowed", &stored->variant.allowed);
    appendStringInfoChar(out, '}');
    return out->data;
}
