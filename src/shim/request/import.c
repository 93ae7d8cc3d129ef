#include "shim/request/import.h"

#include "shim/driver/pin.h"
#include "shim/driver/remember.h"
#include "shim/planner/rules_json.h"
#include "shim/store/controls.h"

#define LONGEST_MS 1e12
#define NO_SUCH_PLAN "its plan cannot be made here"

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

static bool has_field(JsonbContainer *json, const char *name) {
    return getKeyJsonValueFromContainer(json, name, (int)strlen(name), NULL) != NULL;
}

static void read_fine_outline(JsonbContainer *json, const char *name, uint64_t *words) {
    const char *text = json_text(json, name);
    const size_t digits = 2 * sizeof *words;

    if (strlen(text) != digits * MARGIN_FINE_WORDS ||
        text[strspn(text, "0123456789abcdef")] != '\0')
        refuse_field(name, "be as pg_margin_export() wrote it");
    for (size_t i = 0; i < MARGIN_FINE_WORDS; i++)
        words[i] = strtoull(pnstrdup(text + i * digits, digits), NULL, 16);
}

static MarginOutline read_outline(JsonbContainer *json, const char *name) {
    const char *text = json_text(json, name);
    const char *fine_name = psprintf("fine_%s", name);
    unsigned long long decisions[3];
    unsigned shape = 0;
    int length = 0;

    if (sscanf(text, "%8x-%16llx-%16llx-%16llx%n", &shape, &decisions[0], &decisions[1],
               &decisions[2], &length) != 4 ||
        text[length] != '\0' || shape == 0)
        refuse_field(name, "be as pg_margin_export() wrote it");

    MarginOutline outline = {{decisions[0], decisions[1], decisions[2]}, shape};

    if (has_field(json, fine_name))
        read_fine_outline(json, fine_name, outline.fine);
    return outline;
}

static MarginGrounds read_grounds(JsonbContainer *json) {
    if (!has_field(json, "grounds"))
        return MARGIN_BY_USER;

    const char *text = json_text(json, "grounds");

    if (strcmp(text, "forced") != 0 && strcmp(text, "frozen") != 0)
        refuse_field("grounds", "be \"forced\" or \"frozen\"");
    return strcmp(text, "forced") == 0 ? MARGIN_FORCED : MARGIN_FROZEN;
}

static int read_cursor_options(JsonbContainer *json) {
    const double options = has_field(json, "cursor") ? json_number(json, "cursor") : 0;

    if (options < 0 || options > ALL_CURSOR_OPTIONS ||
        options != ((int)options & ALL_CURSOR_OPTIONS))
        refuse_field("cursor", "be a cursor's options");
    return (int)options;
}

bool import_is_blank(JsonbContainer *json) {
    return JsonContainerIsObject(json) && has_field(json, "blank");
}

Replay import_read_statement(JsonbContainer *json) {
    Replay replay = {InvalidOid,
                     json_text(json, "query"),
                     json_strings(json, "parameter_types", false),
                     json_strings(json, "parameters", true),
                     json_strings(json, "settings", false),
                     false,
                     (read_flag(json, "parallel") ? CURSOR_OPT_PARALLEL_OK : 0) |
                         (read_flag(json, "generic") ? CURSOR_OPT_GENERIC_PLAN : 0) |
                         read_cursor_options(json)};

    if (list_length(replay.parameters) != list_length(replay.parameter_types))
        refuse_field("parameters", "be as many as \"parameter_types\"");
    if (list_length(replay.settings) % 2 != 0)
        refuse_field("settings", "have a value after each name");
    return replay;
}

ImportEntry import_read_entry(JsonbContainer *json) {
    ImportEntry entry = {
        json_text(json, "role"),
        import_read_statement(json),
        json_container(json, "forbid", JSON_OBJECT),
        read_outline(json, "outline"),
        read_ms(json, "default_ms"),
        read_ms(json, "winner_ms"),
        read_flag(json, "pinned"),
        read_flag(json, "any_constants"),
        has_field(json, "only_other_constants") && read_flag(json, "only_other_constants"),
        read_grounds(json),
        has_field(json, "allowed") ? read_outline(json, "allowed") : (MarginOutline){.shape = 0}};

    rules_from_json(entry.rules, NULL, false);
    return entry;
}

static const char *obstacle_to(const Inspection *inspection, const ImportEntry *entry) {
    if (inspection->skip != MARGIN_SKIP_NONE)
        return margin_skip_text(inspection->skip);
    if (inspection->hazard != MARGIN_NO_OBSTACLE && !entry->pinned)
        return margin_obstacle_text(inspection->hazard);
    if (entry->was_pinned || (!entry->restores && controls_find(&entry->key.class_) != 0))
        return "the statement is pinned, rejected or excluded here";
    return NULL;
}

static void make_pin(const Inspection *inspection, const MarginRecipe *recipe, ImportEntry *entry) {
    Pin pin = {.order = {*recipe, entry->outline, entry->allowed, entry->grounds,
                         .replaced_ms = entry->default_ms, .winner_ms = entry->winner_ms},
               .any_constants = entry->any_constants};

    pin_describe(&inspection->statement, &pin);
    pin.key = entry->key;
    pin.constants = pin.key.variant == KEY_OF_NO_CONSTANTS ? 0 : pin.constants;
    if (pin.order.lapse != MARGIN_NO_LAPSE)
        entry->refusal = NO_SUCH_PLAN;
    else
        entry->pin = pin_copy(&pin, entry->context);
}

/* A check without trials finds the plan again, by its recipe or else by its outline. */
static void adopt(Inspection *inspection, const MarginRecipe *recipe, ImportEntry *entry) {
    MarginVariant *variant = &inspection->memory.variant;
    const uint32 epoch = variant->epoch;

    margin_import(variant, recipe, &entry->outline, entry->default_ms, entry->winner_ms,
                  inspection->request.occasion.now);
    variant->epoch = epoch;
    inspection->request.occasion.obstacle = MARGIN_EXPLAINING;
    inspection->request.occasion.may_steer = true;

    Check *check = inspect_check(inspection);
    const MarginChoice *choice = &check->result->variant.choice;
    Texts texts = remember_texts(check);

    if (choice->state != MARGIN_PROBATION)
        entry->refusal = choice->grounds == MARGIN_NO_LONGER_PLANNED
                             ? NO_SUCH_PLAN
                             : margin_grounds_text(choice->grounds);
    else if (!remember_check(check, check->result, &texts))
        entry->refusal = "the store is full, or the statement changed meanwhile";
    else
        entry->refusal = NULL;
}

static void take(Inspection *inspection, void *argument) {
    ImportEntry *entry = argument;
    MarginVariant pin;

    entry->key = inspection->statement.key;
    if (entry->pinned && entry->any_constants && entry->only_other_constants)
        entry->key.variant = KEY_OF_NO_CONSTANTS;

    const MarginVariantKey pin_key = margin_pin_key(entry->key);

    entry->was_pinned =
        store_recall_variant(&pin_key, &pin) ||
        (entry->pinned && entry->any_constants && inspection->memory.class_.pinned_variant != 0);
    entry->refusal = obstacle_to(inspection, entry);
    if (entry->refusal != NULL)
        return;

    const MarginRecipe recipe =
        rules_from_json(entry->rules, &inspection->statement, !entry->restores);

    if (entry->pinned)
        make_pin(inspection, &recipe, entry);
    else
        adopt(inspection, &recipe, entry);
}

const char *import_adopt(ImportEntry *entry) {
    entry->context = CurrentMemoryContext;
    return replay_run(&entry->replay, take, entry) ?: entry->refusal;
}
