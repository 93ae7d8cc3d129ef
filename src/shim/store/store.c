#include "shim/store/store.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "border/constants.h"
#include "shim/base/plan_cache.h"
#include "shim/base/settings.h"
#include "shim/store/events.h"
#include "shim/store/eviction.h"
#include "shim/store/filters.h"
#include "shim/store/hours.h"
#include "shim/store/roles.h"
#include "shim/store/table.h"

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

/* ---- Adding, under the exclusive table lock. NULL if pins leave no room. ---- */

static ClassEntry *add_class(const MarginClassKey *key) {
    ClassEntry *entry = find_class(key);

    if (entry != NULL)
        return entry;
    return store_has_room() || evict_classes() ? table_add_class(key) : NULL;
}

static VariantEntry *add_variant(const MarginVariantKey *key, ClassEntry *class_) {
    VariantEntry *learned =
        hash_search(variant_table, &(MarginVariantKey){key->class_, key->variant}, HASH_FIND, NULL);

    if (learned != NULL) {
        table_move_variant(learned, key);
        return learned;
    }
    return hash_get_num_entries(variant_table) < 2L * shared()->max_classes || evict_variants()
               ? table_add_variant(key, class_)
               : NULL;
}

/* ---- Access ---- */

static bool lock_existing(const MarginVariantKey *key, LWLockMode mode, Locked *locked) {
    if (!filters_may_know(&key->class_))
        return false;
    shared_lock(LOCK_TABLE, LW_SHARED);
    locked->class_ = find_class(&key->class_);
    if (locked->class_ == NULL) {
        shared_unlock(LOCK_TABLE);
        return false;
    }
    locked->variant = hash_search(variant_table, key, HASH_FIND, NULL);
    locked->class_lock = class_lock(&key->class_);
    shared_lock(locked->class_lock, mode);
    return true;
}

static bool lock_adding(const MarginVariantKey *key, StoreAccess access, Locked *locked) {
    shared_lock(LOCK_TABLE, LW_EXCLUSIVE);
    *locked = (Locked){access == STORE_REPLACE ? find_class(&key->class_) : add_class(&key->class_),
                       hash_search(variant_table, key, HASH_FIND, NULL), -1};
    if (locked->class_ != NULL && locked->variant == NULL &&
        (access == STORE_ADD_PIN || (access == STORE_ADD_VARIANT && !key->is_pin)))
        locked->variant = add_variant(key, locked->class_);
    if (locked->class_ != NULL && (locked->variant != NULL || access == STORE_ADD_CLASS))
        return true;
    shared_unlock(LOCK_TABLE);
    return false;
}

bool store_lock(const MarginVariantKey *key, StoreAccess access, Locked *locked) {
    return (access < STORE_ADD_VARIANT && lock_existing(key, LW_EXCLUSIVE, locked)) ||
           (access != STORE_EXISTING && lock_adding(key, access, locked));
}

static void update_filters(const Locked *locked) {
    filters_set_class_awake(locked->class_, locked->class_->pins > 0 ||
                                                !margin_class_sleeps(&locked->class_->class_));
    if (locked->variant != NULL)
        filters_set_variant_awake(locked->variant,
                                  !margin_variant_sleeps(&locked->variant->variant));
}

static void unlock(const Locked *locked) {
    if (locked->class_lock >= 0)
        shared_unlock(locked->class_lock);
    shared_unlock(LOCK_TABLE);
}

/* What the postmaster loads has been counted before. */
static void count_savings(ClassEntry *entry) {
    const MarginSavings savings = margin_savings_of(&entry->class_);
    const MarginSavings *counted = &entry->counted;

    if (savings.saved_ms == counted->saved_ms && savings.lost_ms == counted->lost_ms &&
        savings.spent_ms == counted->spent_ms && savings.worker_ms == counted->worker_ms)
        return;
    if (IsUnderPostmaster) {
        hours_add(GetCurrentTimestamp(), counted, &savings);
        roles_earn(entry->key.dbid, entry->key.caller, margin_role_earnings_ms(counted, &savings));
    }
    entry->counted = savings;
}

void store_unlock(const Locked *locked) {
    update_filters(locked);
    events_watch_choice(locked);
    count_savings(locked->class_);
    unlock(locked);
    events_write_log();
}

void store_recall(const MarginVariantKey *key, MarginMemory *memory) {
    Locked locked;

    memory->variant_key = key->variant;
    memory->has_class = lock_existing(key, LW_SHARED, &locked);
    memory->has_variant = memory->has_class && locked.variant != NULL;
    if (memory->has_class) {
        memory->class_ = locked.class_->class_;
        if (memory->has_variant)
            memory->variant = locked.variant->variant;
        unlock(&locked);
    } else {
        memory->class_ = (MarginClass){0};
    }
    if (!memory->has_variant)
        margin_variant_init(&memory->variant, &memory->class_, key->variant);
    memory->role = roles_get(key->class_.dbid, key->class_.caller);
    memory->session = memory->variant.runs.timed_out_ms > 0 ? settings_custom_hash() : 0;
}

bool store_recall_variant(const MarginVariantKey *key, MarginVariant *variant) {
    Locked locked;

    if (!lock_existing(key, LW_SHARED, &locked))
        return false;
    if (locked.variant != NULL)
        *variant = locked.variant->variant;
    unlock(&locked);
    return locked.variant != NULL;
}

bool store_keys_whole_values(const MarginClassKey *key) {
    Locked locked;

    if (!lock_existing(&(MarginVariantKey){*key, 0}, LW_SHARED, &locked))
        return false;

    const bool whole = locked.class_->class_.keyed_by_whole_values && locked.class_->pins > 0;

    unlock(&locked);
    return whole;
}

/* ---- Texts ---- */

Texts store_locked_texts(const Locked *locked) {
    const VariantEntry *entry = locked->variant;

    if (entry == NULL || entry->texts.bytes == 0)
        return texts_unpack(NULL);

    char *copy = text_pool_read(entry->texts);

    if (entry->may_hold_constants && settings.keep_constants == KEEP_NOWHERE)
        margin_drop_constants(copy);
    return texts_unpack(copy);
}

bool store_saves_constants(const VariantEntry *entry) {
    return entry->key.is_pin &&
           (settings.keep_constants == KEEP_EVERYWHERE ||
            (settings.keep_constants == KEEP_IN_MEMORY && entry->saved_constants));
}

/* The chain keeps its length, as the table lock may be shared. */
static void drop_constants(VariantEntry *entry) {
    if (!entry->may_hold_constants)
        return;

    char *packed = text_pool_read(entry->texts);

    margin_drop_constants(packed);
    text_pool_write(entry->texts, packed);
    entry->may_hold_constants = false;
    pfree(packed);
}

/* What was stored before the setting changed is reached when the store is next visited. */
static void follow_keep_constants(VariantEntry *entry) {
    entry->saved_constants = store_saves_constants(entry);
    if (settings.keep_constants == KEEP_NOWHERE)
        drop_constants(entry);
}

Texts store_texts(const MarginVariantKey *key) {
    Locked locked;

    if (!lock_existing(key, LW_SHARED, &locked))
        return texts_unpack(NULL);

    Texts texts = store_locked_texts(&locked);

    unlock(&locked);
    return texts;
}

static bool has_same_sample(const Locked *locked, const Texts *texts) {
    const Texts stored = store_locked_texts(locked);

    for (int i = 0; i <= MARGIN_TEXT_SETTINGS; i++)
        if (strcmp(texts->of[i], stored.of[i]) != 0)
            return false;
    return true;
}

/* What eviction could make room for. A pin's later calls may have far longer constants than it was
 * admitted with: those leave room for another role's pins. */
static int64 most_text_bytes(const VariantEntry *entry) {
    const int64 own = entry->key.is_pin ? (int64)text_pool_space_for(entry->texts.bytes) : 0;
    const int64 all = (int64)text_pool_capacity();
    const int64 capacity = own > 0 ? all / SHARE_FOR_PINS - all / TEXT_SHARE_FOR_ROLE : all;

    return own + Max(0, capacity - shared()->pin_text_bytes);
}

void store_set_texts(const Locked *locked, const Texts *texts) {
    VariantEntry *entry = locked->variant;
    const bool keeps_constants = settings.keep_constants != KEEP_NOWHERE &&
                                 (int64)texts_bytes(texts) <= most_text_bytes(entry);
    char *packed = texts_pack(texts);
    const Size bytes = keeps_constants ? texts_bytes(texts) : margin_drop_constants(packed);

    Assert(locked->class_lock < 0);
    entry->saved_constants = entry->saved_constants && has_same_sample(locked, texts);
    table_free_texts(entry);
    while (bytes > MARGIN_TEXTS && (int64)bytes <= most_text_bytes(entry) &&
           !table_take_texts(entry, bytes) && evict_texts(entry))
        continue;
    text_pool_write(entry->texts, packed);
    entry->may_hold_constants = keeps_constants && entry->texts.bytes > 0;
    follow_keep_constants(entry);
    pfree(packed);
}

void store_drop_sample(const Locked *locked) {
    VariantEntry *entry = locked->variant;

    drop_constants(entry);
    entry->variant.sample = MARGIN_LOST_SAMPLE;
}

void store_load_texts(const Locked *locked, const Texts *texts) {
    MarginVariant *variant = &locked->variant->variant;
    const bool is_whole = texts->of[MARGIN_TEXT_CURSOR_OPTIONS][0] != '\0';

    store_set_texts(locked, texts);
    locked->variant->saved_constants = is_whole && locked->variant->key.is_pin;
    variant->sample =
        variant->choice.state != MARGIN_NO_CHOICE && (!is_whole || variant->constants == 0)
            ? MARGIN_LOST_SAMPLE
            : MARGIN_OWN_SAMPLE;
}

Stored store_locked_copy(const Locked *locked) {
    return (Stored){locked->variant->key, *locked->class_, locked->variant->variant,
                    store_locked_texts(locked), store_saves_constants(locked->variant)};
}

/* ---- The whole store ---- */

void store_each_class(const StoreFilter *filter, StoreVisitor visit, void *context) {
    TableWalk walk = table_walk_classes(filter);
    Locked locked;

    for (MarginVariantKey key; table_walk_next(&walk, &key);) {
        if (lock_existing(&key, LW_SHARED, &locked)) {
            visit(&locked, context);
            unlock(&locked);
        }
    }
}

bool store_visit(const MarginVariantKey *key, StoreVisitor visit, void *context) {
    Locked locked;

    if (!store_lock(key, STORE_EXISTING, &locked))
        return false;
    if (locked.variant != NULL) {
        follow_keep_constants(locked.variant);
        visit(&locked, context);
    }
    store_unlock(&locked);
    return locked.variant != NULL;
}

static void visit_each(const StoreFilter *filter, bool is_pin, StoreVisitor visit, void *context) {
    TableWalk walk = table_walk_variants(filter);

    for (MarginVariantKey key; table_walk_next(&walk, &key);)
        if (key.is_pin == is_pin)
            store_visit(&key, visit, context);
}

void store_each_variant(const StoreFilter *filter, StoreVisitor visit, void *context) {
    visit_each(filter, false, visit, context);
}

void store_each_pin(const StoreFilter *filter, StoreVisitor visit, void *context) {
    if (shared()->pin_count > 0)
        visit_each(filter, true, visit, context);
}

static void copy_variant(Locked *locked, void *copy) {
    *(Stored *)copy = store_locked_copy(locked);
}

void store_read_classes(const StoreFilter *filter, void (*read)(const ClassEntry *, void *),
                        void *context) {
    TableWalk walk = table_walk_classes(filter);
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "pg_margin class", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    Locked locked;

    for (MarginVariantKey key; table_walk_next(&walk, &key); MemoryContextReset(scratch)) {
        if (!lock_existing(&key, LW_SHARED, &locked))
            continue;

        const ClassEntry copy = *locked.class_;

        unlock(&locked);
        read(&copy, context);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}

void store_read(const StoreFilter *filter, StoreReader read, void *context) {
    TableWalk walk = table_walk_variants(filter);
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "pg_margin variant", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    Stored stored;

    for (MarginVariantKey key; table_walk_next(&walk, &key);) {
        CHECK_FOR_INTERRUPTS();
        if (store_visit(&key, copy_variant, &stored))
            read(&stored, context);
        MemoryContextReset(scratch);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}

typedef struct Copying {
    bool (*is_wanted)(const MarginVariant *);
    List *copies;
} Copying;

static void copy_if_wanted(Locked *locked, void *context) {
    Copying *copying = context;

    if (copying->is_wanted != NULL && !copying->is_wanted(&locked->variant->variant))
        return;
    copying->copies = lappend(copying->copies, palloc(sizeof(Stored)));
    copy_variant(locked, llast(copying->copies));
}

List *store_copy_if(const StoreFilter *filter, bool (*is_wanted)(const MarginVariant *)) {
    Copying copying = {is_wanted, NIL};

    store_each_pin(filter, copy_if_wanted, &copying);
    store_each_variant(filter, copy_if_wanted, &copying);
    return copying.copies;
}

List *store_copy(const StoreFilter *filter) {
    return store_copy_if(filter, NULL);
}

static void forget_class(ClassEntry *entry) {
    for (VariantEntry *variant = table_next_variant(entry, NULL), *next; variant != NULL;
         variant = next) {
        next = table_next_variant(entry, variant);
        if (variant->key.is_pin)
            continue;
        if (variant->variant.choice.state != MARGIN_NO_CHOICE)
            plan_cache_drop_everywhere(entry->key.dbid, entry->key.queryid);
        table_remove_variant(variant);
    }
    entry->counted = (MarginSavings){0};
    if (entry->pins == 0)
        table_remove_class(entry);
    else
        entry->class_ = (MarginClass){.first_seen = entry->class_.first_seen,
                                      .last_seen = entry->class_.last_seen,
                                      .pinned_variant = entry->class_.pinned_variant,
                                      .lookup = entry->class_.lookup,
                                      .keyed_by_whole_values = entry->class_.keyed_by_whole_values,
                                      .checks = 1};
}

void store_forget(const StoreFilter *filter) {
    TableWalk walk = table_walk_classes(filter);

    for (MarginVariantKey key; table_walk_next(&walk, &key);) {
        shared_lock(LOCK_TABLE, LW_EXCLUSIVE);

        ClassEntry *entry = find_class(&key.class_);

        if (entry != NULL)
            forget_class(entry);
        shared_unlock(LOCK_TABLE);
    }
    filters_forget_pooled();
}
