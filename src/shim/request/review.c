#include "shim/request/review.h"

#include <math.h>

#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/remember.h"
#include "shim/driver/replay.h"
#include "shim/driver/setting_advice.h"
#include "shim/statement/sample.h"
#include "shim/store/controls.h"

/* The rest of review_budget is for the runs that count rows. */
#define RACE_SHARE 0.8
#define WORTH_ADVICE_MS 10

typedef struct Reviewing {
    const MarginVariantKey *key;
    uint32 shape;
    const Texts *sample;
    MarginPurpose purpose;
    Review review;
} Reviewing;

static void add_advice(Check *check, bool charged, Texts *texts) {
    const double left_ms = Min(settings.review_budget - check->result->trial_ms,
                               charged ? allowance_left_ms() : INFINITY);

    MarginVariant committed;

    if (!store_recall_variant(&check->statement->key, &committed))
        return;
    advice_write(list_concat(setting_advice(check), advice_find(check, left_ms, charged)),
                 texts->of);
    remember_advice(&check->statement->key, committed.epoch, texts);
}

/* The query id is left out: that of a query inside a command or an SQL-standard body was computed
 * after its views were expanded. */
bool review_is_of(const Inspection *inspection, const MarginVariantKey *key, const Texts *sample,
                  uint32 shape) {
    MarginClassKey class_ = inspection->statement.key.class_;

    class_.queryid = key->class_.queryid;
    return memcmp(&class_, &key->class_, sizeof class_) == 0 &&
           (inspection->statement.key.variant == key->variant ||
            (sample_is_deparsed(sample) &&
             inspection->request.sight.shape == (shape ?: inspection->memory.variant.sight.shape)));
}

/* A plan that is pinned already needs no proposal beside its pin. */
static bool remember_review(const Check *check, const Texts *texts) {
    const MarginVariantKey pin_key = margin_pin_key(check->statement->key);
    MarginCheckResult result = *check->result;
    MarginVariant pin;

    if (store_recall_variant(&pin_key, &pin) &&
        pin.choice.outline.shape == result.variant.choice.outline.shape)
        result.variant.choice = (MarginChoice){0};
    return remember_check(check, &result, texts);
}

static void race(Inspection *inspection, void *argument) {
    Reviewing *reviewing = argument;
    const MarginVariantKey *key = reviewing->key;
    CheckRequest *request = &inspection->request;
    const bool by_worker = scope.in_worker;

    store_recall(key, &inspection->memory);
    if (inspection->skip != MARGIN_SKIP_NONE ||
        !review_is_of(inspection, key, reviewing->sample, reviewing->shape))
        return;

    const bool has_own_key = memcmp(&inspection->statement.key, key, sizeof *key) == 0;

    inspection->statement.key = *key;
    reviewing->review.obstacle = MARGIN_NO_OBSTACLE;
    if (by_worker && (controls_find(&key->class_) != 0 || !check_take_turn(&key->class_)))
        return;
    request->purpose = reviewing->purpose;
    request->settings.trial_budget_ms = settings.review_budget * RACE_SHARE;
    request->explicit_ = !by_worker;
    request->occasion.by_worker = by_worker;
    request->met_lock = &reviewing->review.met_lock;
    request->occasion.obstacle = inspection->hazard;
    request->occasion.allowance_ms = by_worker ? allowance_left_ms() : INFINITY;
    request->occasion.may_steer = request->occasion.offline = request->occasion.reviews = true;

    Check *check = inspect_check(inspection);
    Texts texts = remember_texts(check);

    /* Written again, the sample would no longer say that it was deparsed. */
    if (!has_own_key && sample_is_repeatable(&texts))
        texts.of[MARGIN_TEXT_CURSOR_OPTIONS] = reviewing->sample->of[MARGIN_TEXT_CURSOR_OPTIONS];
    reviewing->review.finding = check->result->variant.finding;
    /* Callers get the winner at once, as advice takes a whole run of the default plan. */
    reviewing->review.done = remember_review(check, &texts);
    if (reviewing->review.done && inspection->hazard == MARGIN_NO_OBSTACLE &&
        !scope.must_give_way &&
        (reviewing->purpose == MARGIN_PROPOSE || advice_winner(check) > 0 ||
         check->result->variant.finding.default_ms >= WORTH_ADVICE_MS))
        add_advice(check, by_worker, &texts);
    reviewing->review.gave_way = scope.must_give_way;
}

Review review_variant(const MarginVariantKey *key, uint32 shape, MarginPurpose purpose) {
    Texts texts = store_texts(key);
    Reviewing reviewing = {&(MarginVariantKey){key->class_, key->variant},
                           shape,
                           &texts,
                           purpose,
                           {MARGIN_NOT_REPLAYABLE}};

    if (!sample_is_repeatable(&texts))
        return reviewing.review;

    Replay replay = replay_of(key->class_.userid, &texts);

    reviewing.review.error = replay_run(&replay, race, &reviewing);
    reviewing.review.met_lock |= replay.met_lock;
    if (reviewing.review.met_lock)
        reviewing.review.obstacle = MARGIN_MET_LOCK;
    else if (reviewing.review.error != NULL)
        reviewing.review.obstacle = MARGIN_NOT_REPLAYABLE;
    return reviewing.review;
}
