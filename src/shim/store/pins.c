#include "shim/store/pins.h"

/* Pins are never evicted, so they may take only part of the store, and an ordinary role's less. */
#define SHARE_FOR_ALL 2
#define SHARE_FOR_ROLE 20

typedef struct Pinning {
    const StoreFilter *filter;
    uint64 only_variant;
    bool any_constants;
    int of_all; /* as they would be afterwards */
    int of_role;
    int pinned;
} Pinning;

typedef struct Undoing {
    bool (*undo)(MarginVariant *);
    int changed;
} Undoing;

static bool is_pinned(const Held *held) {
    return held->variant->variant.choice.state == MARGIN_PINNED;
}

static bool is_wanted(const Held *held, const Pinning *pinning) {
    MarginVariant copy = held->variant->variant;

    return store_filter_matches(pinning->filter, &held->class_->key) &&
           (pinning->only_variant == 0 || pinning->only_variant == held->variant->key.variant) &&
           margin_pin(&copy);
}

static void count(Held *held, void *argument) {
    Pinning *pinning = argument;

    if (is_pinned(held) || is_wanted(held, pinning)) {
        pinning->of_all++;
        pinning->of_role += held->class_->key.userid == pinning->filter->userid;
    }
}

/* For any constants, a class follows the verdict that has been called most. */
static void offer_to_class(const Held *held) {
    MarginClass *class_ = &held->class_->class_;
    MarginVariantKey key = {held->class_->key, class_->pinned_variant};
    const VariantEntry *present = hash_search(variant_table, &key, HASH_FIND, NULL);

    if (present == NULL || present->variant.calls < held->variant->variant.calls)
        class_->pinned_variant = held->variant->key.variant;
}

static void pin(Held *held, void *argument) {
    Pinning *pinning = argument;

    if (!is_wanted(held, pinning))
        return;
    held->class_->pins += !is_pinned(held);
    margin_pin(&held->variant->variant);
    pinning->pinned++;
    if (pinning->any_constants)
        offer_to_class(held);
}

int pins_add(const StoreFilter *filter, uint64 only_variant, bool any_constants) {
    Pinning pinning = {filter, only_variant, any_constants};
    const int most = Max(1, shared()->max_classes / (superuser() ? SHARE_FOR_ALL : SHARE_FOR_ROLE));

    store_each_variant(&(StoreFilter){0}, count, &pinning);
    if (pinning.of_all > shared()->max_classes / SHARE_FOR_ALL || pinning.of_role > most)
        ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED), errmsg("too many pins"),
                errdetail("The limit is %d for this role and %d for the server.", most,
                          shared()->max_classes / SHARE_FOR_ALL),
                errhint("Release some with pg_margin_release(), or raise pg_margin.max_classes."));
    store_each_variant(filter, pin, &pinning);
    return pinning.pinned;
}

static void undo_one(Held *held, void *argument) {
    Undoing *undoing = argument;

    held->class_->pins -= is_pinned(held);
    held->class_->class_.pinned_variant = 0;
    undoing->changed += undoing->undo(&held->variant->variant);
}

int pins_undo(const StoreFilter *filter, bool (*undo)(MarginVariant *)) {
    Undoing undoing = {undo};

    store_each_variant(filter, undo_one, &undoing);
    return undoing.changed;
}
