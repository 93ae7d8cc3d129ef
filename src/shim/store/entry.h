/* An entry of the store, as the files under it and above it see one. */
#pragma once

#include "shim/store/shared.h"

/* Never NULL; "" where there is none. */
typedef struct Texts {
    const char *of[MARGIN_TEXTS];
} Texts;

/* A class and one of its variants, locked. variant is NULL if it does not exist. */
typedef struct Locked {
    ClassEntry *class_;
    VariantEntry *variant;
    int class_lock; /* -1 under the exclusive table lock */
} Locked;

static inline bool is_for_any_constants(const ClassEntry *class_, const MarginVariantKey *key) {
    return key->is_pin && class_->class_.pinned_variant == key->variant;
}

/* Zero fields match anything. */
typedef struct StoreFilter {
    Oid userid;
    Oid dbid;
    uint64 queryid;
    Oid caller;
} StoreFilter;

Size texts_bytes(const Texts *texts);
char *texts_pack(const Texts *texts);
Texts texts_unpack(const char *packed);
/* Why the choice is in its state, and for a pin that has lapsed, where. */
const char *texts_choice_reason(const Texts *texts, const MarginChoice *choice);
bool store_filter_matches(const StoreFilter *filter, const MarginClassKey *key);
