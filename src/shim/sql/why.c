/* pg_margin_why: what happens to one statement, in a few lines that name no constant. */
#include "shim/base/compat.h"

#include "utils/builtins.h"

#include "border/pins.h"
#include "border/savings.h"
#include "shim/advice/cures.h"
#include "shim/base/privileges.h"
#include "shim/sql/rows.h"
#include "shim/statement/sample.h"
#include "shim/store/controls.h"
#include "shim/store/pins.h"
#include "shim/store/skips.h"
#include "shim/store/store.h"

typedef struct Story {
    FunctionCallInfo fcinfo;
    int64 queryid;
    const ClassEntry *entry;
    const Stored *chosen; /* the variant whose own plan says the most; or NULL */
    const Stored *worst;  /* the checked one with the most at stake; or NULL */
    const Cure *cure;     /* one that is still to be applied; or NULL */
    int control;
    int lines;
} Story;

static void tell(Story *story, const char *line) {
    Row row = {0};

    row_text(&row, line);
    row_emit(story->fcinfo, &row);
    story->lines++;
}

static char *duration(double ms) {
    return ms >= 10000 ? psprintf("%.0f s", ms / 1000) : psprintf("%.*f ms", ms < 100 ? 1 : 0, ms);
}

static bool runs_own_plan(const MarginChoice *choice) {
    return margin_steers(choice->state) && choice->lapse == MARGIN_NO_LAPSE;
}

static bool says_more(const MarginVariant *one, const MarginVariant *other) {
    if (runs_own_plan(&one->choice) != runs_own_plan(&other->choice))
        return runs_own_plan(&one->choice);
    return (one->choice.state == MARGIN_PINNED) != (other->choice.state == MARGIN_PINNED)
               ? one->choice.state == MARGIN_PINNED
               : one->calls > other->calls;
}

static void take_variant(Story *story, const Stored *stored) {
    const MarginVariant *variant = &stored->variant;
    ListCell *cell;

    if (variant->choice.state != MARGIN_NO_CHOICE &&
        (story->chosen == NULL || says_more(variant, &story->chosen->variant)))
        story->chosen = stored;
    if (variant->finding.outcome != MARGIN_UNCHECKED &&
        (story->worst == NULL ||
         margin_variant_stake_ms(variant) > margin_variant_stake_ms(&story->worst->variant)))
        story->worst = stored;
    foreach (cell, cures_from_text(stored->texts.of[MARGIN_TEXT_CURE_FACTS]))
        if (story->cure == NULL && cure_is_open(lfirst(cell), stored->key.class_.caller))
            story->cure = lfirst(cell);
}

/* After a restart it is not known until the next call. */
static bool is_steered(const Story *story) {
    const MarginMode mode = story->entry->class_.mode;

    return mode == MARGIN_RESOLVE || (mode == MARGIN_OFF && settings.mode == MARGIN_RESOLVE);
}

static const char *plan_words(const Story *story) {
    const MarginChoice *choice = story->chosen != NULL ? &story->chosen->variant.choice : NULL;

    if (!settings.enabled)
        return "The planner's plan runs, as pg_margin.enabled is off.";
    if (story->control != 0)
        return psprintf("The planner's plan runs, as an operator has %s it.",
                        story->control == MARGIN_CONTROL_EXCLUDE ? "excluded" : "rejected");
    if (!is_steered(story))
        return "The planner's plan runs, as only mode = resolve changes plans.";
    if (choice == NULL)
        return "The planner's plan runs.";
    if (!runs_own_plan(choice))
        return psprintf("The planner's plan runs. Its other plan is %s: %s.",
                        margin_state_name(choice->state),
                        texts_choice_reason(&story->chosen->texts, choice));
    return psprintf("Another plan runs for %s constants: %s. It is %s, as %s.",
                    story->entry->class_.pinned_variant != 0 ? "any" : "some",
                    story->chosen->texts.of[MARGIN_TEXT_CHOICE_DIFFERENCE],
                    choice->state == MARGIN_PROBATION ? "on probation"
                                                      : margin_state_name(choice->state),
                    margin_choice_reason(choice));
}

static const char *check_words(const Story *story) {
    if (story->worst == NULL && story->entry->class_.queued_at != 0)
        return "Its check waits for the background worker.";
    if (story->worst == NULL)
        return psprintf("It has not been checked: %s.",
                        margin_skip_text(skips_find(story->queryid) ?: MARGIN_SKIP_LEARNING_SHARE));

    const MarginFinding *finding = &story->worst->variant.finding;
    const char *rival = story->worst->texts.of[MARGIN_TEXT_DIFFERENCE];

    switch (finding->outcome) {
    case MARGIN_ONLY:
        return "No other plan is open to the planner.";
    case MARGIN_CLEAR:
        return "Every other plan is estimated to cost clearly more.";
    case MARGIN_TIEBREAK:
        return "The plans that are close in cost are estimated to read far more.";
    case MARGIN_INDISTINGUISHABLE:
        return psprintf("Trials cannot tell it from its rival (%s).", rival);
    case MARGIN_UNDECIDED:
        return psprintf("No trial has settled its tie with a rival (%s): %s.", rival,
                        margin_obstacle_text(finding->obstacle ?: MARGIN_LEARNING));
    default:
        return finding->rival_ms > 0 && finding->rival_ms < finding->default_ms
                   ? psprintf("In trials a rival (%s) took %s, and the planner's plan at least %s.",
                              rival, duration(finding->rival_ms), duration(finding->default_ms))
                   : psprintf("In trials no rival beat the planner's plan, which took %s.",
                              duration(finding->default_ms));
    }
}

static const char *command(const Story *story, const char *function) {
    return psprintf("SELECT * FROM %s(" INT64_FORMAT ");", function, story->queryid);
}

static const char *next_step(const Story *story) {
    const MarginChoice *choice = story->chosen != NULL ? &story->chosen->variant.choice : NULL;
    const bool is_harmful_pin =
        choice != NULL && choice->state == MARGIN_PINNED &&
        (choice->lapse != MARGIN_NO_LAPSE ||
         margin_pin_loses(choice->lost_ms - choice->saved_ms, choice->runs.total_ms));

    if (story->control != 0 || is_harmful_pin)
        return command(story, "pg_margin_release");
    if (story->cure != NULL)
        return story->cure->command;
    if (choice != NULL && choice->grounds == MARGIN_AWAITS_PIN)
        return command(story, "pg_margin_pin");
    if (choice != NULL && choice->state <= MARGIN_PROPOSED && !is_steered(story))
        return psprintf("ALTER ROLE %s SET pg_margin.mode = resolve;",
                        quote_identifier(GetUserNameFromId(story->entry->key.caller, true) ?: ""));
    if (story->worst != NULL && story->worst->variant.finding.outcome == MARGIN_UNDECIDED &&
        sample_is_repeatable(&story->worst->texts) && (choice == NULL || !runs_own_plan(choice)))
        return command(story, "pg_margin_review");
    return "nothing to do.";
}

static void tell_of_time(Story *story) {
    const MarginClass *class_ = &story->entry->class_;
    const MarginSavings savings = margin_savings_of(class_);

    if (class_->rescues > 0)
        tell(story, psprintf("Calls that were rescued: " INT64_FORMAT ".", class_->rescues));
    if (class_->hindrance != MARGIN_NO_HINDRANCE)
        tell(story, psprintf("A run that overran was not rescued: %s.",
                             margin_hindrance_text(class_->hindrance)));
    if (savings.saved_ms + savings.lost_ms > 0)
        tell(story, psprintf("Its callers have saved %s%s, lost %s and spent %s on learning.",
                             margin_savings_are_lower_bound(class_) ? "at least " : "",
                             duration(savings.saved_ms), duration(savings.lost_ms),
                             duration(savings.spent_ms)));
}

static void tell_of_class(const ClassEntry *entry, void *argument) {
    Story *whole = argument;
    const MarginClassKey *key = &entry->key;
    Story story = {whole->fcinfo, whole->queryid, entry, .control = controls_find(key)};
    ListCell *cell;

    if (!may_read_statements_of(key->userid))
        return;
    foreach (cell, store_copy(&(StoreFilter){key->userid, key->dbid, key->queryid}))
        if (((Stored *)lfirst(cell))->class_.id == entry->id)
            take_variant(&story, lfirst(cell));
    tell(&story,
         psprintf("Calls by role %s: " INT64_FORMAT ", of %s on average.",
                  quote_identifier(GetUserNameFromId(key->userid, true) ?: ""), entry->class_.calls,
                  duration(entry->class_.total_ms / (double)Max(1, entry->class_.calls))));
    tell(&story, plan_words(&story));
    tell(&story, check_words(&story));
    tell_of_time(&story);
    if (story.worst != NULL && story.worst->texts.of[MARGIN_TEXT_ADVICE][0] != '\0')
        tell(&story, story.worst->texts.of[MARGIN_TEXT_ADVICE]);
    tell(&story, psprintf("Next: %s", next_step(&story)));
    whole->lines += story.lines;
}

static void tell_of_unknown(Story *story) {
    const MarginSkip skip = skips_find(story->queryid);

    if (skip == MARGIN_SKIP_NONE) {
        tell(story, "The planner's plan runs, and no statement that you may read is known here by "
                    "this id: it is a key lookup, has stayed under min_cost and min_duration, runs "
                    "in mode off, or has not run since a reset.");
        tell(story, "Next: give its text to pg_margin_explain().");
        return;
    }
    tell(story,
         psprintf("The planner's plan runs, and is not checked: %s.", margin_skip_text(skip)));
    tell(story,
         psprintf("Next: %s", skip == MARGIN_SKIP_EXCLUDED ? command(story, "pg_margin_release")
                                                           : "nothing to do."));
}

SQL_FUNCTION(pg_margin_why) {
    Story story = {fcinfo, DatumGetInt64(required_argument(fcinfo, 0, "queryid"))};

    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
    if (story.queryid != 0) {
        StoreFilter filter = {InvalidOid, MyDatabaseId, story.queryid};
        const uint64 listed = pins_listed_id(&filter);

        store_read_classes(&filter, tell_of_class, &story);
        filter.queryid = listed;
        if (listed != (uint64)story.queryid)
            store_read_classes(&filter, tell_of_class, &story);
    }
    if (story.lines == 0)
        tell_of_unknown(&story);
    return 0;
}
