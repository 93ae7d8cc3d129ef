#include "shim/driver/remember.h"

#include "utils/timestamp.h"

#include "shim/base/plan_cache.h"
#include "shim/base/settings.h"
#include "shim/driver/setting_advice.h"
#include "shim/planner/rules_json.h"
#include "shim/statement/pin_lookup.h"
#include "shim/statement/sample.h"
#include "shim/store/roles.h"
#include "shim/trial/guard.h"
#include "shim/trial/plan_text.h"

#define MAX_WORDS_BYTES 2048

typedef struct Writing {
    Check *check;
    Texts *texts;
} Writing;

/* Of the others only the statement is kept, which a freeze needs. */
static bool is_of_note(const MarginVariant *variant) {
    return margin_is_violation(variant->finding.outcome) ||
           variant->choice.state != MARGIN_NO_CHOICE;
}

/* Calls with the same constants may differ in a setting that they read, such as a tenant's. */
static void write_sample(void *argument) {
    const Writing *writing = argument;
    const Check *check = writing->check;

    if (check->result->keeps_sample && settings.keep_constants != KEEP_NOWHERE) {
        const Texts kept = store_texts(&check->statement->key);

        if (sample_is_repeatable(&kept)) {
            for (int i = MARGIN_TEXT_QUERY; i <= MARGIN_TEXT_CURSOR_OPTIONS; i++)
                writing->texts->of[i] = kept.of[i];
            return;
        }
    }

    const SampleSource source = sample_source_of(check->statement);

    sample_write(&source, writing->texts);
}

/* What can raise an error comes last, so that the rest is kept. */
static void write_sample_and_plans(void *argument) {
    const Writing *writing = argument;
    const Check *check = writing->check;
    const char **of = writing->texts->of;

    write_sample(argument);
    if (!is_of_note(&check->result->variant))
        return;
    of[MARGIN_TEXT_PLAN] =
        sample_clip(plan_text(check->statement, check->plans[0], true), MAX_PLAN_TEXT_BYTES);
    if (check->result->rival > 0)
        of[MARGIN_TEXT_RIVAL_PLAN] =
            sample_clip(plan_text(check->statement, check->plans[check->result->rival], true),
                        MAX_PLAN_TEXT_BYTES);
}

static const char *difference_of(Check *check, int candidate) {
    return candidate > 0
               ? sample_clip(check_candidate(check, candidate).difference, MAX_WORDS_BYTES)
               : "";
}

Texts remember_texts(Check *check) {
    const MarginCheckResult *result = check->result;
    const MarginVariant *variant = &result->variant;

    MemoryContext caller = MemoryContextSwitchTo(check->context);
    /* Advice, and the words for a verdict that is over, stay from before. */
    Texts texts = is_of_note(variant) ? store_texts(&check->statement->key) : texts_unpack(NULL);

    texts.of[MARGIN_TEXT_DIFFERENCE] =
        difference_of(check, is_of_note(variant) ? result->rival : 0);
    texts.of[MARGIN_TEXT_ALARM_DIFFERENCE] =
        margin_is_refusal(variant->alarm.outcome) ? difference_of(check, result->alarm_rival) : "";
    if (result->choice > 0) {
        const char *hint = check_candidate(check, result->choice).hint;

        texts.of[MARGIN_TEXT_CHOICE_DIFFERENCE] = difference_of(check, result->choice);
        texts.of[MARGIN_TEXT_HINT] = strlen(hint) <= MAX_PLAN_TEXT_BYTES ? hint : "";
        texts.of[MARGIN_TEXT_RULES] =
            rules_to_json(&variant->choice.recipe, check->statement, check->facts);
    }
    if (texts.of[MARGIN_TEXT_ADVICE][0] == '\0')
        advice_write(setting_advice(check), texts.of);
    guard_run(&(Guarded){write_sample_and_plans, NULL, &(Writing){check, &texts},
                         Max(settings.search_budget, 100)});
    MemoryContextSwitchTo(caller);
    return texts;
}

void remember_sample(Check *check) {
    MemoryContext caller = MemoryContextSwitchTo(check->context);
    Texts texts = store_texts(&check->statement->key);
    Locked locked;

    guard_run(&(Guarded){write_sample, NULL, &(Writing){check, &texts},
                         Max(settings.search_budget, 100)});
    MemoryContextSwitchTo(caller);
    if (!sample_is_repeatable(&texts) ||
        !store_lock(&check->statement->key, STORE_ADD_VARIANT, &locked))
        return;
    if (locked.variant->variant.epoch == check->result->read_epoch)
        store_set_texts(&locked, &texts);
    store_unlock(&locked);
}

typedef struct Sampling {
    const Statement *statement;
    Texts texts;
    uint64 constants;
    MarginPinLookup lookup;
    bool writes;
} Sampling;

static void write_constants(void *argument) {
    Sampling *sampling = argument;
    const SampleSource source = sample_source_of(sampling->statement);

    if (sampling->writes)
        sample_write(&source, &sampling->texts);
    sampling->lookup = pin_lookup_of(sampling->statement, sampling->statement->query);
    sampling->constants =
        statement_portable_constants(sampling->statement, sampling->statement->query);
}

void remember_constants(const Statement *statement, const MarginVariantKey *key, bool are_its_own) {
    Sampling sampling = {statement, store_texts(key)};
    MarginVariant before;
    Locked locked;

    if (!store_recall_variant(key, &before))
        return;
    sampling.writes =
        !sample_is_repeatable(&sampling.texts) || before.sample == MARGIN_BORROWED_SAMPLE;
    guard_run(&(Guarded){write_constants, NULL, &sampling, Max(settings.search_budget, 100)});
    if (!store_lock(key, STORE_REPLACE, &locked))
        return;

    MarginVariant *variant = &locked.variant->variant;

    if (variant->epoch == before.epoch && sampling.constants != 0) {
        variant->constants = are_its_own ? sampling.constants : variant->constants;
        if (key->variant == statement->key.variant && variant->settings == 0)
            variant->settings = statement->planner_settings;
        if (locked.class_->pins == 0)
            locked.class_->class_.lookup = sampling.lookup;
        store_set_texts(&locked, &sampling.texts);
    }
    variant->sample = sampling.writes && !are_its_own ? MARGIN_BORROWED_SAMPLE : MARGIN_OWN_SAMPLE;
    store_unlock(&locked);
    if (key->is_pin && before.constants == 0)
        shared_note_pin_change();
}

static void set_texts(Locked *locked, const Texts *texts) {
    const char *cures = texts->of[MARGIN_TEXT_CURE_FACTS];

    if (cures[0] != '\0' &&
        strcmp(store_locked_texts(locked).of[MARGIN_TEXT_CURE_FACTS], cures) != 0)
        locked->class_->class_.cure_variant = locked->variant->key.variant;
    store_set_texts(locked, texts);
}

void remember_advice(const MarginVariantKey *key, uint32 epoch, const Texts *texts) {
    Locked locked;

    if (!store_lock(key, STORE_REPLACE, &locked))
        return;
    if (locked.variant->variant.epoch == epoch)
        set_texts(&locked, texts);
    store_unlock(&locked);
}

bool remember_check(const Check *check, const MarginCheckResult *result, const Texts *texts) {
    const Statement *statement = check->statement;
    const MarginVariantKey *key = &statement->key;
    const MarginPinLookup lookup = pin_lookup_of(statement, statement->query);
    const uint64 constants = statement_portable_constants(statement, statement->query);
    Locked locked;

    if (!store_lock(key, STORE_ADD_VARIANT, &locked))
        return false;

    MarginVariant *variant = &locked.variant->variant;
    const MarginChoice before = variant->choice;
    bool stands = margin_commit_check(&locked.class_->class_, variant, key->variant, result,
                                      GetCurrentTimestamp());
    bool changed = before.state != variant->choice.state ||
                   before.outline.shape != variant->choice.outline.shape;

    if (statement_variant_under(statement, statement->planner_settings) == key->variant) {
        variant->settings = statement->planner_settings;
        variant->constants = constants;
    }
    if (locked.class_->pins == 0)
        locked.class_->class_.lookup = lookup;
    if (stands)
        set_texts(&locked, texts);
    store_unlock(&locked);
    if (stands && result->settles)
        roles_calibrate(key->class_.dbid, key->class_.caller, &result->variant.finding);
    if (changed)
        plan_cache_drop_everywhere(key->class_.dbid, key->class_.queryid);
    return stands;
}

void remember_learning(const MarginVariantKey *key, double ms) {
    Locked locked;

    if (store_lock(key, STORE_EXISTING, &locked)) {
        margin_record_learning(&locked.class_->class_, ms);
        store_unlock(&locked);
    }
}
