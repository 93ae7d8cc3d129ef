#include "shim/store/pins.h"

#include "utils/timestamp.h"

#include "shim/base/plan_cache.h"

/* Pins are never evicted, so they may take only part of the store, and an ordinary role's less. */
#define SHARE_FOR_ALL 2
#define SHARE_FOR_ROLE 20

typedef struct Pinning {
    Oid role;
    const StoreFilter *filter; /* the verdicts that are to be pinned, if any */
    bool any_constants;
    int of_all; /* as they would be afterwards */
    int of_role;
    int pinned;
} Pinning;

typedef struct Undoing {
    bool (*undo)(MarginVariant *);
    uint64 queryid;
    int changed;
    bool is_by_other_id;
} Undoing;

static bool is_pinned(const Locked *locked) {
    return locked->variant->variant.choice.state == MARGIN_PINNED;
}

static bool is_wanted(const Locked *locked, const Pinning *pinning) {
    MarginVariant copy = locked->variant->variant;

    return pinning->filter != NULL && store_filter_matches(pinning->filter, &locked->class_->key) &&
           margin_pin(&copy);
}

static void count(Locked *locked, void *argument) {
    Pinning *pinning = argument;

    if (is_pinned(locked) || is_wanted(locked, pinning)) {
        pinning->of_all++;
        pinning->of_role += locked->class_->key.userid == pinning->role;
    }
}

/* For any constants, a class follows the verdict that has been called most. */
static void offer_to_class(const Locked *locked) {
    MarginClass *class_ = &locked->class_->class_;
    MarginVariantKey key = {locked->class_->key, class_->pinned_variant};
    const VariantEntry *present = hash_search(variant_table, &key, HASH_FIND, NULL);

    if (present == NULL || present->variant.calls < locked->variant->variant.calls)
        class_->pinned_variant = locked->variant->key.variant;
}

static void pin(Locked *locked, void *argument) {
    Pinning *pinning = argument;

    if (!is_wanted(locked, pinning))
        return;
    locked->class_->pins += !is_pinned(locked);
    margin_pin(&locked->variant->variant);
    margin_note_pinned(&locked->class_->class_, &locked->variant->variant);
    pinning->pinned++;
    if (pinning->any_constants)
        offer_to_class(locked);
}

static void require_room(const Pinning *pinning, bool by_superuser) {
    const int most =
        Max(1, shared()->max_classes / (by_superuser ? SHARE_FOR_ALL : SHARE_FOR_ROLE));

    if (pinning->of_all > shared()->max_classes / SHARE_FOR_ALL || pinning->of_role > most)
        ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED), errmsg("too many pins"),
                errdetail("The limit is %d for this role and %d for the server.", most,
                          shared()->max_classes / SHARE_FOR_ALL),
                errhint("Release some with pg_margin_release(), or raise pg_margin.max_classes."));
}

bool pins_have_room(void) {
    const int most = shared()->max_classes / SHARE_FOR_ALL;
    Pinning pinning = {InvalidOid};

    if (hash_get_num_entries(variant_table) < most)
        return true;
    store_each_variant(&(StoreFilter){0}, count, &pinning);
    return pinning.of_all < most;
}

/* A pin may be for plans that were cached under another query id, or under none. */
static void drop_cached_plans(void) {
    shared_note_pin_change();
    plan_cache_drop_all();
}

int pins_add(const StoreFilter *filter, bool any_constants) {
    Pinning pinning = {filter->userid, filter, any_constants};

    store_each_variant(&(StoreFilter){0}, count, &pinning);
    require_room(&pinning, superuser());
    store_each_variant(filter, pin, &pinning);
    if (pinning.pinned > 0)
        drop_cached_plans();
    return pinning.pinned;
}

void pins_note_found(const MarginClassKey *pinned, uint64 queryid) {
    Locked locked;

    if (store_lock(&(MarginVariantKey){*pinned}, STORE_EXISTING, &locked)) {
        locked.class_->class_.found_as[queryid % MARGIN_PIN_SETTINGS] = queryid;
        store_unlock(&locked);
    }
}

void pins_set_lookup(const Locked *locked, const MarginPinLookup *lookup) {
    MarginClass *class_ = &locked->class_->class_;

    class_->lookup.wording = lookup->wording;
    class_->lookup.aliases = lookup->aliases;
    margin_note_pinned(class_, &locked->variant->variant);
    shared_note_pin_change();
}

static void release_other(Locked *locked, void *key) {
    if (memcmp(&locked->class_->key, key, sizeof(MarginClassKey)) != 0 || !is_pinned(locked) ||
        locked->variant->key.variant == ((MarginVariantKey *)key)->variant)
        return;
    locked->class_->pins--;
    margin_release(&locked->variant->variant);
}

static void put(const Pin *pin) {
    const MarginClassKey *key = &pin->key.class_;
    Locked locked;

    if (!store_lock(&pin->key, STORE_ADD_VARIANT, &locked))
        ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED), errmsg("too many pins"));
    locked.class_->pins += !is_pinned(&locked);
    margin_fix_plan(&locked.class_->class_, &locked.variant->variant, &pin->order,
                    GetCurrentTimestamp());
    if (pin->constants != 0)
        locked.variant->variant.constants = pin->constants;
    if (pin->any_constants)
        locked.class_->class_.pinned_variant = pin->key.variant;
    if (pin->lookup.wording != 0)
        pins_set_lookup(&locked, &pin->lookup);
    if (pin->texts.of[MARGIN_TEXT_QUERY][0] != '\0')
        store_set_texts(&locked, &pin->texts);
    store_unlock(&locked);
    if (pin->any_constants && pin->order.grounds == MARGIN_FORCED && !pin->spares_others)
        store_each_variant(&(StoreFilter){key->userid, key->dbid, key->queryid}, release_other,
                           unconstify(MarginVariantKey *, &pin->key));
}

void pins_put(List *pins, bool by_superuser) {
    Pinning pinning = {pins != NIL ? ((Pin *)linitial(pins))->key.class_.userid : InvalidOid};
    ListCell *cell;

    store_each_variant(&(StoreFilter){0}, count, &pinning);
    foreach (cell, pins) {
        const Pin *pin = lfirst(cell);
        MarginVariant variant;
        const bool is_new =
            !store_recall_variant(&pin->key, &variant) || variant.choice.state != MARGIN_PINNED;

        pinning.of_all += is_new;
        pinning.of_role += is_new && pin->key.class_.userid == pinning.role;
    }
    require_room(&pinning, by_superuser);
    foreach (cell, pins)
        put(lfirst(cell));
    if (pins != NIL)
        drop_cached_plans();
}

static void undo_one(Locked *locked, void *argument) {
    Undoing *undoing = argument;
    const MarginClassKey *key = &locked->class_->key;
    const uint64 named = undoing->queryid;

    if (named != 0 && named != key->queryid) {
        if (locked->class_->class_.found_as[named % MARGIN_PIN_SETTINGS] != named)
            return;
        undoing->is_by_other_id = true;
    }
    locked->class_->pins -= is_pinned(locked);
    locked->class_->class_.pinned_variant = 0;
    memset(locked->class_->class_.lookup.settings, 0,
           sizeof locked->class_->class_.lookup.settings);
    undoing->changed += undoing->undo(&locked->variant->variant);
}

int pins_undo(const StoreFilter *filter, bool (*undo)(MarginVariant *)) {
    Undoing undoing = {undo, filter->queryid};

    store_each_variant(&(StoreFilter){filter->userid, filter->dbid}, undo_one, &undoing);
    if (undoing.is_by_other_id)
        drop_cached_plans();
    shared_note_pin_change();
    return undoing.changed;
}
