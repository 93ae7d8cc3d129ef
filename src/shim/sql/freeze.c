/* pg_margin_freeze: pins the plans that run now. */
#include "shim/base/compat.h"

#include "shim/base/settings.h"
#include "shim/driver/pin.h"
#include "shim/request/known_classes.h"
#include "shim/sql/pinning.h"
#include "shim/statement/sample.h"
#include "shim/store/controls.h"

/* Of those that run the planner's plan. Each is planned again. */
#define VARIANTS_OF_CLASS 8

typedef struct Freezing {
    MarginPinOrder order;
    MemoryContext context;
    MarginVariantKey replayed;
    Pin *pin;
} Freezing;

typedef struct Tally {
    List *pins;
    int classes;
    int mixed;
    int unseen;
} Tally;

static void describe(Inspection *inspection, void *argument) {
    Freezing *freezing = argument;
    Pin pin = {.order = freezing->order};

    freezing->replayed = inspection->statement.key;
    if (inspection->skip != MARGIN_SKIP_NONE || statement_lacks_values(&inspection->statement))
        return;
    pin_describe(&inspection->statement, &pin);
    pin.order.statistics = pin.order.planners.statistics;
    freezing->pin = pin_copy(&pin, freezing->context);
}

static Pin *undescribed(const MarginPinOrder *order) {
    return pin_copy(&(Pin){.order = *order, .texts = texts_unpack(NULL)}, CurrentMemoryContext);
}

/* The planner may have changed its mind since these constants last came, so it is asked. */
static Pin *pin_for_variant(const Stored *stored, bool is_steered) {
    const MarginVariant *variant = &stored->variant;
    Freezing freezing = {{.grounds = MARGIN_FROZEN}, CurrentMemoryContext};

    if (is_steered) {
        freezing.order.recipe = variant->choice.recipe;
        freezing.order.outline = variant->choice.outline;
    } else if (sample_is_repeatable(&stored->texts)) {
        Replay replay = replay_of(stored->key.class_.userid, &stored->texts);

        replay_run(&replay, describe, &freezing);
    }
    if (!is_steered && freezing.pin == NULL) {
        freezing.order.outline = variant->outline;
        freezing.order.planners = variant->sight;
        freezing.order.statistics = variant->sight.statistics;
    }

    Pin *pin = freezing.pin ?: undescribed(&freezing.order);

    pin->key = stored->key;
    return pin;
}

/* For a class of which no constants are known. */
static Pin *pin_for_class(const KnownClass *known) {
    Freezing freezing = {{.grounds = MARGIN_FROZEN}, CurrentMemoryContext, {.variant = 1}};

    if (known->text != NULL) {
        Replay replay = known_replay(known);

        replay_run(&replay, describe, &freezing);
    }
    for (int i = MARGIN_KNOWN_PLANS - 1; i >= 0; i--) {
        const MarginKnownPlan *plan = &known->class_.known.plans[i];

        if (plan->outline.shape != 0 && margin_forbids_nothing(&plan->recipe)) {
            freezing.order.outline = plan->outline;
            freezing.order.statistics = plan->statistics;
        }
    }

    Pin *pin = freezing.pin ?: undescribed(&freezing.order);

    pin->key = known_key(known, &freezing.replayed);
    pin->any_constants = true;
    return pin;
}

static void freeze_variants(const KnownClass *known, Tally *tally) {
    const MarginSettings core = settings_for_core();
    MarginFreezing *variants = palloc(list_length(known->variants) * sizeof *variants);
    List *pins = NIL;
    ListCell *cell;

    foreach (cell, known->variants) {
        const Stored *stored = lfirst(cell);
        const bool is_steered =
            stored->key.is_pin || margin_choice_is_in_use(&core, &stored->variant);

        if (known_is_under_pin(known, stored) || margin_has_lapsed(&stored->variant.choice) ||
            (!is_steered && foreach_current_index(cell) >= VARIANTS_OF_CLASS))
            continue;

        Pin *pin = pin_for_variant(stored, is_steered);

        variants[list_length(pins)] =
            (MarginFreezing){pin->order.outline.shape, stored->variant.calls,
                             stored->variant.sight.band, is_steered};
        pins = lappend(pins, pin);
    }
    tally->mixed += !margin_choose_frost(&known->class_, variants, list_length(pins));
    foreach (cell, pins) {
        const MarginFrost frost = variants[foreach_current_index(cell)].frost;

        ((Pin *)lfirst(cell))->any_constants = frost == MARGIN_FOR_CLASS;
        if (frost == MARGIN_FOR_CLASS ||
            (frost == MARGIN_FOR_CONSTANTS && !((Pin *)lfirst(cell))->key.is_pin))
            tally->pins = lappend(tally->pins, lfirst(cell));
    }
}

static void freeze_class(const KnownClass *known, Tally *tally) {
    if (controls_find(&known->key) != 0)
        return;
    tally->classes++;
    if (known->class_.pinned_variant != 0)
        return;
    if (known->variants != NIL) {
        freeze_variants(known, tally);
        return;
    }

    Pin *pin = pin_for_class(known);

    tally->unseen += pin->order.outline.shape == 0;
    tally->pins = lappend(tally->pins, pin);
}

static void tell_of_limits(const Tally *tally) {
    if (tally->mixed > 0)
        ereport(NOTICE,
                errmsg_plural("%d statement is frozen only for the constants that are known",
                              "%d statements are frozen only for the constants that are known",
                              tally->mixed, tally->mixed),
                errdetail("No one plan has been shown to suit all their constants."),
                errhint("pg_margin_force() pins one plan for all."));
    if (tally->unseen > 0)
        ereport(NOTICE,
                errmsg_plural("%d statement will be frozen at its next execution",
                              "%d statements will be frozen at their next execution", tally->unseen,
                              tally->unseen),
                errdetail("Neither the plan nor the constants are known yet."));
}

SQL_FUNCTION(pg_margin_freeze) {
    const uint64 queryid = PG_ARGISNULL(0) ? 0 : PG_GETARG_INT64(0);
    const StoreFilter target =
        pinning_target(queryid, PG_ARGISNULL(1) ? InvalidOid : PG_GETARG_OID(1));
    Tally tally = {0};
    ListCell *cell;

    inspect_require_own_turn();

    List *classes = PG_ARGISNULL(0) || queryid != 0 ? known_classes(&target) : NIL;

    if (!PG_ARGISNULL(0) && classes == NIL)
        pinning_refuse_unknown(queryid);
    foreach (cell, classes)
        freeze_class(lfirst(cell), &tally);
    if (!PG_ARGISNULL(0) && tally.classes == 0)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot freeze the statement with query id " INT64_FORMAT, (int64)queryid),
                errdetail("It is rejected or excluded."),
                errhint("Call pg_margin_release() first."));
    pinning_publish(tally.pins);
    tell_of_limits(&tally);
    PG_RETURN_INT32(tally.classes);
}
