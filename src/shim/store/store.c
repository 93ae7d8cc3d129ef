#include "shim/store/store.h"

#include "utils/timestamp.h"

#include "border/constants.h"
#include "shim/base/plan_cache.h"
#include "shim/base/settings.h"
#include "shim/store/events.h"
#include "shim/store/filters.h"
#include "shim/store/roles.h"

bool store_has_room(void) {
    int most = shared()->max_classes;

    return hash_get_num_entries(class_table) < most;
}

static int class_lock(const MarginClassKey *key) {
    return LOCK_CLASS + (int)(class_hash(key) % CLASS_LOCKS);
}

static ClassEntry *find_class(const MarginClassKey *key) {
    return hash_search(class_table, key, HASH_FIND, NULL);
}

static bool is_pinned(const VariantEntry *entry) {
    return entry->variant.choice.state == MARGIN_PINNED;
}

/* ---- Removal and eviction, under the exclusive table lock ---- */

static void free_texts(VariantEntry *entry) {
    if (DsaPointerIsValid(entry->texts))
        dsa_free(text_area, entry->texts);
    entry->texts = InvalidDsaPointer;
    entry->text_bytes = 0;
    entry->may_hold_constants = false;
}

static void remove_variant(VariantEntry *entry) {
    filters_set_variant_awake(entry, false);
    free_texts(entry);
    hash_search(variant_table, &entry->key, HASH_REMOVE, NULL);
}

static void remove_class(ClassEntry *entry) {
    filters_set_class_awake(entry, false);
    filters_count_class(entry, -1);
    hash_search(class_table, &entry->key, HASH_REMOVE, NULL);
}

static void evict_classes(void) {
    MarginTenant *tenants = palloc(hash_get_num_entries(class_table) * sizeof *tenants);
    TimestampTz now = GetCurrentTimestamp();
    HASH_SEQ_STATUS scan;
    size_t count = 0;

    hash_seq_init(&scan, class_table);
    for (ClassEntry *entry; (entry = hash_seq_search(&scan)) != NULL;)
        if (entry->pins == 0)
            tenants[count++] =
                (MarginTenant){entry, entry->key.caller,
                               margin_worth(entry->class_.last_seen, entry->class_.stake_ms, now)};
    count = margin_choose_victims(tenants, count);
    for (size_t i = 0; i < count; i++)
        remove_class(tenants[i].entry);
    counters_add(COUNT_EVICTIONS, (int64)count);
    pfree(tenants);

    hash_seq_init(&scan, variant_table);
    for (VariantEntry *entry; (entry = hash_seq_search(&scan)) != NULL;)
        if (find_class(&entry->key.class_) == NULL)
            remove_variant(entry);
}

/* for_texts: room for texts is what is short, so owners are weighed by the bytes that they hold. */
static bool evict_variants(const VariantEntry *spared, bool for_texts) {
    MarginTenant *tenants = palloc(hash_get_num_entries(variant_table) * sizeof *tenants);
    TimestampTz now = GetCurrentTimestamp();
    HASH_SEQ_STATUS scan;
    size_t count = 0;

    hash_seq_init(&scan, variant_table);
    for (VariantEntry *entry; (entry = hash_seq_search(&scan)) != NULL;)
        if (entry != spared && !is_pinned(entry) && (!for_texts || entry->text_bytes > 0))
            tenants[count++] =
                (MarginTenant){entry, entry->key.class_.caller,
                               margin_worth(entry->variant.last_seen,
                                            margin_variant_stake_ms(&entry->variant), now),
                               for_texts ? entry->text_bytes : 0};
    count = margin_choose_victims(tenants, count);
    for (size_t i = 0; i < count; i++)
        remove_variant(tenants[i].entry);
    counters_add(COUNT_EVICTIONS, (int64)count);
    pfree(tenants);
    return count > 0;
}

/* ---- Adding, under the exclusive table lock. NULL if pins leave no room. ---- */

static ClassEntry *add_class(const MarginClassKey *key) {
    ClassEntry *entry = find_class(key);

    if (entry != NULL)
        return entry;
    if (hash_get_num_entries(class_table) >= shared()->max_classes)
        evict_classes();
    if (hash_get_num_entries(class_table) >= shared()->max_classes)
        return NULL;
    entry = hash_search(class_table, key, HASH_ENTER, NULL);
    *entry = (ClassEntry){.key = *key, .id = ++shared()->last_class_id};
    entry->class_.first_seen = entry->class_.last_seen = GetCurrentTimestamp();
    filters_count_class(entry, 1);
    return entry;
}

static VariantEntry *add_variant(const MarginVariantKey *key, ClassEntry *class_) {
    if (hash_get_num_entries(variant_table) >= 2L * shared()->max_classes &&
        !evict_variants(NULL, false))
        return NULL;

    VariantEntry *entry = hash_search(variant_table, key, HASH_ENTER, NULL);

    *entry = (VariantEntry){.key = *key, .added_at = GetCurrentTimestamp()};
    margin_variant_init(&entry->variant, &class_->class_, key->variant);
    entry->variant.last_seen = entry->added_at;
    return entry;
}

/* ---- Access ---- */

static bool hold_existing(const MarginVariantKey *key, LWLockMode mode, Held *held) {
    if (!filters_may_know(&key->class_))
        return false;
    shared_lock(LOCK_TABLE, LW_SHARED);
    held->class_ = find_class(&key->class_);
    if (held->class_ == NULL) {
        shared_unlock(LOCK_TABLE);
        return false;
    }
    held->variant = hash_search(variant_table, key, HASH_FIND, NULL);
    held->class_lock = class_lock(&key->class_);
    shared_lock(held->class_lock, mode);
    return true;
}

static bool hold_adding(const MarginVariantKey *key, StoreAccess access, Held *held) {
    shared_lock(LOCK_TABLE, LW_EXCLUSIVE);
    *held = (Held){add_class(&key->class_), hash_search(variant_table, key, HASH_FIND, NULL), -1};
    if (held->class_ != NULL && held->variant == NULL && access == STORE_ADD_VARIANT)
        held->variant = add_variant(key, held->class_);
    if (held->class_ != NULL && (held->variant != NULL || access == STORE_ADD_CLASS))
        return true;
    shared_unlock(LOCK_TABLE);
    return false;
}

bool store_hold(const MarginVariantKey *key, StoreAccess access, Held *held) {
    return (access != STORE_ADD_VARIANT && hold_existing(key, LW_EXCLUSIVE, held)) ||
           (access != STORE_EXISTING && hold_adding(key, access, held));
}

static void update_filters(const Held *held) {
    filters_set_class_awake(held->class_, !margin_class_sleeps(&held->class_->class_));
    if (held->variant != NULL)
        filters_set_variant_awake(held->variant, !margin_variant_sleeps(&held->variant->variant));
}

static void unlock(const Held *held) {
    if (held->class_lock >= 0)
        shared_unlock(held->class_lock);
    shared_unlock(LOCK_TABLE);
}

void store_release(const Held *held) {
    update_filters(held);
    events_watch_choice(held);
    unlock(held);
    events_write_log();
}

void store_recall(const MarginVariantKey *key, MarginMemory *memory) {
    Held held;

    memory->variant_key = key->variant;
    memory->has_class = hold_existing(key, LW_SHARED, &held);
    memory->has_variant = memory->has_class && held.variant != NULL;
    if (memory->has_class) {
        memory->class_ = held.class_->class_;
        if (memory->has_variant)
            memory->variant = held.variant->variant;
        unlock(&held);
    } else {
        memory->class_ = (MarginClass){0};
    }
    if (!memory->has_variant)
        margin_variant_init(&memory->variant, &memory->class_, key->variant);
    memory->role = roles_get(key->class_.dbid, key->class_.caller);
}

bool store_recall_variant(const MarginVariantKey *key, MarginVariant *variant) {
    Held held;

    if (!hold_existing(key, LW_SHARED, &held))
        return false;
    if (held.variant != NULL)
        *variant = held.variant->variant;
    unlock(&held);
    return held.variant != NULL;
}

bool store_keys_whole_values(const MarginClassKey *key) {
    Held held;

    if (!hold_existing(&(MarginVariantKey){*key, 0}, LW_SHARED, &held))
        return false;

    const bool whole = held.class_->class_.keyed_by_whole_values && held.class_->pins > 0;

    unlock(&held);
    return whole;
}

/* ---- Texts ---- */

Texts texts_unpack(const char *packed) {
    Texts texts;

    for (int i = 0; i < MARGIN_TEXTS; i++) {
        texts.of[i] = packed != NULL ? packed : "";
        if (packed != NULL)
            packed += strlen(packed) + 1;
    }
    return texts;
}

Texts store_peek_texts(const Held *held) {
    const VariantEntry *entry = held->variant;

    return texts_unpack(
        entry != NULL && entry->text_bytes > 0 ? dsa_get_address(text_area, entry->texts) : NULL);
}

Texts store_held_texts(const Held *held) {
    const VariantEntry *entry = held->variant;

    if (entry == NULL || entry->text_bytes == 0)
        return texts_unpack(NULL);

    char *copy = memcpy(palloc(entry->text_bytes), dsa_get_address(text_area, entry->texts),
                        entry->text_bytes);

    if (entry->may_hold_constants && settings.keep_constants == KEEP_NOWHERE)
        margin_drop_constants(copy);
    return texts_unpack(copy);
}

bool store_saves_constants(const VariantEntry *entry) {
    return is_pinned(entry) &&
           (settings.keep_constants == KEEP_EVERYWHERE ||
            (settings.keep_constants == KEEP_IN_MEMORY && entry->saved_constants));
}

/* What was stored before the setting changed is reached when the store is next visited. */
static void follow_keep_constants(VariantEntry *entry) {
    entry->saved_constants = store_saves_constants(entry);
    if (!entry->may_hold_constants || settings.keep_constants != KEEP_NOWHERE)
        return;
    entry->text_bytes = margin_drop_constants(dsa_get_address(text_area, entry->texts));
    entry->may_hold_constants = false;
}

Texts store_texts(const MarginVariantKey *key) {
    Held held;

    if (!hold_existing(key, LW_SHARED, &held))
        return texts_unpack(NULL);

    Texts texts = store_held_texts(&held);

    unlock(&held);
    return texts;
}

void store_set_texts(const Held *held, const Texts *texts) {
    VariantEntry *entry = held->variant;
    Size bytes = 0;

    Assert(held->class_lock < 0);
    for (int i = 0; i < MARGIN_TEXTS; i++) {
        bytes += strlen(texts->of[i]) + 1;
        if (entry->saved_constants && i <= MARGIN_TEXT_SETTINGS)
            entry->saved_constants = strcmp(texts->of[i], store_peek_texts(held).of[i]) == 0;
    }
    free_texts(entry);
    if (bytes == MARGIN_TEXTS)
        return;
    while (!DsaPointerIsValid(entry->texts =
                                  dsa_allocate_extended(text_area, bytes, DSA_ALLOC_NO_OOM)))
        if (!evict_variants(entry, true))
            return;

    char *place = dsa_get_address(text_area, entry->texts);

    for (int i = 0; i < MARGIN_TEXTS; i++)
        place = stpcpy(place, texts->of[i]) + 1;
    entry->text_bytes = bytes;
    entry->may_hold_constants = true;
    follow_keep_constants(entry);
}

void store_load_texts(const Held *held, const Texts *texts) {
    MarginVariant *variant = &held->variant->variant;
    const bool is_whole = texts->of[MARGIN_TEXT_CURSOR_OPTIONS][0] != '\0';

    store_set_texts(held, texts);
    held->variant->saved_constants = is_whole && is_pinned(held->variant);
    variant->awaits_sample =
        variant->choice.state != MARGIN_NO_CHOICE && (!is_whole || variant->constants == 0);
}

Stored store_held_copy(const Held *held) {
    return (Stored){held->variant->key, *held->class_, held->variant->variant,
                    store_held_texts(held), store_saves_constants(held->variant)};
}

/* ---- The whole store ---- */

bool store_filter_matches(const StoreFilter *filter, const MarginClassKey *key) {
    return (!OidIsValid(filter->userid) || filter->userid == key->userid) &&
           (!OidIsValid(filter->dbid) || filter->dbid == key->dbid) &&
           (filter->queryid == 0 || filter->queryid == key->queryid);
}

void store_each_variant(const StoreFilter *filter, StoreVisitor visit, void *context) {
    HASH_SEQ_STATUS scan;

    shared_lock(LOCK_TABLE, LW_SHARED);
    hash_seq_init(&scan, variant_table);
    for (VariantEntry *entry; (entry = hash_seq_search(&scan)) != NULL;) {
        if (!store_filter_matches(filter, &entry->key.class_))
            continue;

        Held held = {find_class(&entry->key.class_), entry, class_lock(&entry->key.class_)};

        shared_lock(held.class_lock, LW_EXCLUSIVE);
        follow_keep_constants(entry);
        visit(&held, context);
        update_filters(&held);
        events_watch_choice(&held);
        shared_unlock(held.class_lock);
    }
    shared_unlock(LOCK_TABLE);
    events_write_log();
}

static void copy_variant(Held *held, void *list) {
    Stored *copy = palloc(sizeof *copy);

    *copy = store_held_copy(held);
    *(List **)list = lappend(*(List **)list, copy);
}

List *store_copy(const StoreFilter *filter) {
    List *copies = NIL;

    store_each_variant(filter, copy_variant, &copies);
    return copies;
}

void store_forget(const StoreFilter *filter) {
    HASH_SEQ_STATUS scan;

    shared_lock(LOCK_TABLE, LW_EXCLUSIVE);
    hash_seq_init(&scan, variant_table);
    for (VariantEntry *entry; (entry = hash_seq_search(&scan)) != NULL;) {
        if (!store_filter_matches(filter, &entry->key.class_) || is_pinned(entry))
            continue;
        if (entry->variant.choice.state != MARGIN_NO_CHOICE)
            plan_cache_drop_everywhere(entry->key.class_.dbid, entry->key.class_.queryid);
        remove_variant(entry);
    }
    hash_seq_init(&scan, class_table);
    for (ClassEntry *entry; (entry = hash_seq_search(&scan)) != NULL;) {
        if (!store_filter_matches(filter, &entry->key))
            continue;
        if (entry->pins == 0)
            remove_class(entry);
        else
            entry->class_ =
                (MarginClass){.first_seen = entry->class_.first_seen,
                              .last_seen = entry->class_.last_seen,
                              .pinned_variant = entry->class_.pinned_variant,
                              .trail = entry->class_.trail,
                              .keyed_by_whole_values = entry->class_.keyed_by_whole_values,
                              .checks = 1};
    }
    shared_unlock(LOCK_TABLE);
}
