#include "shim/driver/import.h"

#include "shim/driver/remember.h"
#include "shim/planner/rules_json.h"
#include "shim/store/controls.h"

#define LONGEST_MS 1e12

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

Replay import_read_statement(JsonbContainer *json) {
    Replay replay = {InvalidOid,
                     json_text(json, "query"),
                     json_strings(json, "parameter_types", false),
                     json_strings(json, "parameters", true),
                     json_strings(json, "settings", false),
                     false,
                     (read_flag(json, "parallel") ? CURSOR_OPT_PARALLEL_OK : 0) |
                         (read_flag(json, "generic") ? CURSOR_OPT_GENERIC_PLAN : 0)};

    if (list_length(replay.parameters) != list_length(replay.parameter_types))
        refuse_field("parameters", "be as many as \"parameter_types\"");
    if (list_length(replay.settings) % 2 != 0)
        refuse_field("settings", "have a value after each name");
    return replay;
}

ImportEntry import_read_entry(JsonbContainer *json) {
    ImportEntry entry = {json_text(json, "role"),
                         import_read_statement(json),
                         json_container(json, "forbid", JSON_OBJECT),
                         read_outline(json),
                         read_ms(json, "default_ms"),
                         read_ms(json, "winner_ms"),
                         read_flag(json, "pinned"),
                         read_flag(json, "any_constants")};

    rules_from_json(entry.rules, NULL);
    return entry;
}

static const char *obstacle_to(const Inspection *inspection, bool restores) {
    const MarginState state = inspection->memory.variant.choice.state;

    if (inspection->skip != MARGIN_SKIP_NONE)
        return margin_skip_text(inspection->skip);
    if (inspection->hazard != MARGIN_NO_OBSTACLE)
        return margin_obstacle_text(inspection->hazard);
    if (state == MARGIN_PINNED ||
        (!restores && controls_find(&inspection->statement.key.class_) != 0))
        return "the statement is pinned, rejected or excluded here";
    return NULL;
}

/* A check without trials finds the plan again, by its recipe or else by its outline. */
static void adopt(Inspection *inspection, void *argument) {
    ImportEntry *entry = argument;
    MarginVariant *variant = &inspection->memory.variant;
    const uint32 epoch = variant->epoch;

    entry->key = inspection->statement.key;
    entry->was_pinned = variant->choice.state == MARGIN_PINNED;
    entry->refusal = obstacle_to(inspection, entry->restores);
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

const char *import_adopt(ImportEntry *entry) {
    return replay_run(&entry->replay, adopt, entry) ?: entry->refusal;
}
