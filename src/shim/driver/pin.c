#include "shim/driver/pin.h"

#include "shim/base/settings.h"
#include "shim/driver/remember.h"
#include "shim/driver/replay.h"
#include "shim/planner/describe.h"
#include "shim/planner/rules_json.h"
#include "shim/rewrite/rewrites.h"
#include "shim/statement/pin_lookup.h"
#include "shim/statement/sample.h"
#include "shim/trial/guard.h"
#include "shim/trial/plan_text.h"

typedef struct Describing {
    const Statement *statement;
    Pin *pin;
} Describing;

typedef struct Made {
    Planning planning;
    MarginPlanned planned;
    MarginPlan plan;
} Made;

static Made make(const Statement *statement, const MarginRecipe *recipe,
                 const MarginOutline *enforced) {
    const bool is_generic = statement->generic != NULL && recipe == NULL;
    Made made = {{recipe, true, enforced}};
    Query *query = copyObject(statement->query);
    int workers;

    query->queryId = 0;
    steering_plan(statement, query, is_generic ? NULL : statement->params, &made.planning);
    made.planned = describe_planning(statement, &made.planning, &workers);
    made.plan = describe_plan(statement, made.planning.stmt, made.planning.facts).plan;
    return made;
}

/* Where the planner's own plan will not do: by the recipe, or else with the outline enforced. */
static Made make_pinned(const Statement *statement, const MarginRecipe *recipe,
                        const MarginOutline *outline) {
    const Made made = make(statement, recipe, NULL);

    return margin_is_outline_of(outline, &made.planned.outline) ? made
                                                                : make(statement, recipe, outline);
}

PlannedStmt *pin_plan(const Statement *statement, const MarginChoice *choice) {
    const Made made = make_pinned(statement, &choice->recipe, &choice->outline);

    return margin_lapse_of(&made.planned, &choice->outline, 0) == MARGIN_NO_LAPSE
               ? made.planning.stmt
               : NULL;
}

static char *words(const Statement *statement, const MarginPlan *plan, const MarginPlan *planners) {
    char *text = palloc(MAX_PLAN_TEXT_BYTES);

    if (margin_plan_words(plan, planners, statement->aliases, statement->alias_count, text,
                          MAX_PLAN_TEXT_BYTES) >= MAX_PLAN_TEXT_BYTES)
        text[0] = '\0';
    return text;
}

static const char *lapse_words(const Statement *statement, PlannedStmt *enforced,
                               const MarginOutline *outline) {
    const Description made = describe_plan(statement, enforced, NIL);
    char *text = palloc0(MAX_PLAN_TEXT_BYTES);

    if (made.skip == MARGIN_SKIP_NONE || made.skip == MARGIN_SKIP_DISABLED_NODE)
        margin_stray_words(&made.plan, outline, statement->aliases, statement->alias_count, text,
                           MAX_PLAN_TEXT_BYTES);
    return text;
}

static const char *text_of(const Statement *statement, const Made *made) {
    return sample_clip(plan_text(statement, made->planning.stmt, true), MAX_PLAN_TEXT_BYTES);
}

static void describe(void *argument) {
    const Statement *statement = ((Describing *)argument)->statement;
    Pin *pin = ((Describing *)argument)->pin;
    MarginPinOrder *order = &pin->order;
    const char **texts = pin->texts.of;
    const SampleSource source = sample_source_of(statement);
    const Made stock = make(statement, NULL, NULL);
    Made made = stock;

    if (order->outline.shape == 0)
        order->outline = stock.planned.outline;
    if (!margin_is_outline_of(&order->outline, &stock.planned.outline))
        made = make_pinned(statement, &order->recipe, &order->outline);
    /* The order's outline may be from an earlier release. */
    if (margin_is_outline_of(&order->outline, &made.planned.outline)) {
        order->outline = made.planned.outline;
        made.planned.strays = false;
    }
    order->planners = stock.planned.sight;
    order->lapse = margin_lapse_of(&made.planned, &order->outline, steering_user_forbidden());

    sample_write(&source, &pin->texts);
    pin->constants = statement_portable_constants(statement, statement->query);
    texts[MARGIN_TEXT_RULES] = rules_to_json(&order->recipe, statement, stock.planning.facts);
    texts[MARGIN_TEXT_PLAN] = text_of(statement, &stock);
    if (order->lapse != MARGIN_NO_LAPSE)
        texts[MARGIN_TEXT_LAPSE] = lapse_words(statement, made.planning.stmt, &order->outline);
    if (order->lapse != MARGIN_NO_LAPSE || stock.planned.skip != MARGIN_SKIP_NONE)
        return;
    texts[MARGIN_TEXT_HINT] =
        rewrites_hint(made.planning.recipe != NULL ? order->recipe.families : 0,
                      words(statement, &made.plan, NULL));
    if (made.planning.stmt == stock.planning.stmt) {
        texts[MARGIN_TEXT_CHOICE_DIFFERENCE] = "the planner's own plan when it was pinned";
        return;
    }
    texts[MARGIN_TEXT_CHOICE_DIFFERENCE] = texts[MARGIN_TEXT_DIFFERENCE] =
        rewrites_difference(order->recipe.families, words(statement, &made.plan, &stock.plan));
    texts[MARGIN_TEXT_RIVAL_PLAN] = text_of(statement, &made);
}

static bool try_to_describe(const Statement *statement, Pin *pin, double limit_ms,
                            ErrorData **error) {
    pin->key = statement->key;
    pin->order.settings = statement->planner_settings;
    pin->lookup = pin_lookup_of(statement, statement->query);
    pin->texts = texts_unpack(NULL);
    return guard_run(&(Guarded){describe, NULL, &(Describing){statement, pin}, limit_ms, error})
               .ending == MARGIN_FINISHED;
}

void pin_describe(const Statement *statement, Pin *pin) {
    ErrorData *error = NULL;

    if (!try_to_describe(statement, pin, PATIENT_MS, &error))
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("could not plan the statement a second time: %s",
                       error != NULL ? replay_error_text(error) : "planning took too long"));
}

Pin *pin_copy(const Pin *pin, MemoryContext context) {
    Pin *copy = memcpy(MemoryContextAlloc(context, sizeof *pin), pin, sizeof *pin);

    for (int i = 0; i < MARGIN_TEXTS; i++)
        copy->texts.of[i] = MemoryContextStrdup(context, pin->texts.of[i]);
    return copy;
}

/* A pin may have been made from another text than the application's, or from none. */
void pin_note_planning(const Statement *statement, const MarginMove *move, PlannedStmt *enforced,
                       bool is_own) {
    const MarginVariantKey key = {statement->key.class_, move->variant_key, true};
    const MarginChoice *choice = &move->record->choice;
    Pin pin = {.order = {choice->recipe, choice->outline}, .texts = store_texts(&key)};
    const bool is_described = move->completes_pin && pin.texts.of[MARGIN_TEXT_HINT][0] == '\0' &&
                              try_to_describe(statement, &pin, settings.search_budget, NULL);
    const MarginPinLookup lookup =
        move->completes_pin ? pin_lookup_of(statement, statement->query) : (MarginPinLookup){0};
    const uint64 constants = is_own && move->completes_pin
                                 ? statement_portable_constants(statement, statement->query)
                                 : 0;
    const char *lapse = move->lapse != MARGIN_NO_LAPSE && enforced != NULL
                            ? lapse_words(statement, enforced, &move->enforced)
                            : "";
    const bool sets_texts = is_described || (move->lapse != MARGIN_NO_LAPSE &&
                                             strcmp(lapse, pin.texts.of[MARGIN_TEXT_LAPSE]) != 0);
    Locked locked;

    if (!store_lock(&key, sets_texts ? STORE_REPLACE : STORE_EXISTING, &locked))
        return;
    if (locked.variant != NULL) {
        MarginVariant *variant = &locked.variant->variant;

        margin_note_pin(variant, move);
        if (sets_texts) {
            Texts texts = is_described ? pin.texts : store_locked_texts(&locked);

            texts.of[MARGIN_TEXT_LAPSE] = lapse;
            store_set_texts(&locked, &texts);
        }
        if (is_own)
            variant->settings = statement->planner_settings;
        if (constants != 0)
            variant->constants = constants;
        if (move->completes_pin)
            pins_set_lookup(&locked, &lookup);
        if (move->widens_pin)
            shared_note_pin_change();
    }
    store_unlock(&locked);
}
