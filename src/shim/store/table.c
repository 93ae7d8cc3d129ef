/* A scan is resumed at the start of a bucket. That is sound because no bucket is split meanwhile: a
 * shared table is made at its full size, and a connection does not add to its own during a walk. */
#include "shim/store/table.h"

#include "lib/ilist.h"
#include "storage/shmem.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "shim/base/settings.h"
#include "shim/store/filters.h"

#define ENTRIES_PER_LOCK 1024

/* The links let a class leave with its variants without a scan for them. */
typedef struct ClassSlot {
    ClassEntry entry;
    dlist_head variants;
} ClassSlot;

typedef struct VariantSlot {
    VariantEntry entry;
    dlist_node of_class;
} VariantSlot;

/* The buckets where the next samples start. */
typedef struct Hands {
    uint32 of_classes;
    uint32 of_variants;
} Hands;

HTAB *class_table;
HTAB *variant_table;

static Hands *hands;

Size tables_bytes(void) {
    return CACHELINEALIGN(sizeof(Hands)) +
           hash_estimate_size(settings.max_classes, sizeof(ClassSlot)) +
           hash_estimate_size(2L * settings.max_classes, sizeof(VariantSlot));
}

static HTAB *create_table(const char *name, long entries, Size key_size, Size entry_size) {
    HASHCTL info = {.keysize = key_size, .entrysize = entry_size};

    return shared_by_connections()
               ? ShmemInitHash(name, entries, entries, &info, HASH_ELEM | HASH_BLOBS)
               : hash_create(name, 64, &info, HASH_ELEM | HASH_BLOBS);
}

void tables_create(void) {
    bool found;

    hands = shared_by_connections() ? ShmemInitStruct("pg_margin hands", sizeof *hands, &found)
                                    : MemoryContextAlloc(TopMemoryContext, sizeof *hands);
    *hands = (Hands){0};
    class_table = create_table("pg_margin classes", settings.max_classes, sizeof(MarginClassKey),
                               sizeof(ClassSlot));
    variant_table = create_table("pg_margin variants", 2L * settings.max_classes,
                                 sizeof(MarginVariantKey), sizeof(VariantSlot));
}

/* ---- Adding and removing ---- */

ClassEntry *table_add_class(const MarginClassKey *key) {
    ClassSlot *slot = hash_search(class_table, key, HASH_ENTER, NULL);
    ClassEntry *entry = &slot->entry;

    *entry = (ClassEntry){.key = *key, .id = ++shared()->last_class_id};
    entry->class_.first_seen = entry->class_.last_seen = GetCurrentTimestamp();
    dlist_init(&slot->variants);
    filters_count_class(entry, 1);
    return entry;
}

static void count_pins_texts(const VariantEntry *entry, int change) {
    if (entry->key.is_pin)
        shared()->pin_text_bytes += change * (int64)text_pool_space_for(entry->texts.bytes);
}

static void count_pin(const VariantEntry *entry, int change) {
    if (!entry->key.is_pin)
        return;
    ((ClassEntry *)hash_search(class_table, &entry->key.class_, HASH_FIND, NULL))->pins += change;
    shared()->pin_count += change;
    count_pins_texts(entry, change);
}

VariantEntry *table_add_variant(const MarginVariantKey *key, ClassEntry *class_) {
    VariantSlot *slot = hash_search(variant_table, key, HASH_ENTER, NULL);
    VariantEntry *entry = &slot->entry;

    *entry = (VariantEntry){.key = *key, .added_at = GetCurrentTimestamp()};
    margin_variant_init(&entry->variant, &class_->class_, key->variant);
    entry->variant.last_seen = entry->added_at;
    dlist_push_head(&((ClassSlot *)class_)->variants, &slot->of_class);
    count_pin(entry, 1);
    return entry;
}

VariantEntry *table_next_variant(ClassEntry *class_, VariantEntry *after) {
    dlist_node *head = &((ClassSlot *)class_)->variants.head;
    dlist_node *next = (after != NULL ? &((VariantSlot *)after)->of_class : head)->next;

    return next != head ? &dlist_container(VariantSlot, of_class, next)->entry : NULL;
}

bool table_take_texts(VariantEntry *entry, Size bytes) {
    const bool has_room = text_pool_take(&entry->texts, bytes);

    count_pins_texts(entry, 1);
    return has_room;
}

void table_free_texts(VariantEntry *entry) {
    count_pins_texts(entry, -1);
    text_pool_give_back(&entry->texts);
    entry->may_hold_constants = false;
}

void table_remove_variant(VariantEntry *entry) {
    filters_set_variant_awake(entry, false);
    table_free_texts(entry);
    dlist_delete(&((VariantSlot *)entry)->of_class);
    count_pin(entry, -1);
    hash_search(variant_table, &entry->key, HASH_REMOVE, NULL);
}

void table_move_variant(VariantEntry *entry, const MarginVariantKey *key) {
    VariantEntry *replaced = hash_search(variant_table, key, HASH_FIND, NULL);

    if (replaced != NULL)
        table_remove_variant(replaced);
    filters_set_variant_awake(entry, false);
    count_pin(entry, -1);
    hash_update_hash_key(variant_table, entry, key);
    count_pin(entry, 1);
}

int table_remove_class(ClassEntry *entry) {
    int variants = 0;

    for (VariantEntry *variant; (variant = table_next_variant(entry, NULL)) != NULL; variants++)
        table_remove_variant(variant);
    filters_set_class_awake(entry, false);
    filters_count_class(entry, -1);
    hash_search(class_table, &entry->key, HASH_REMOVE, NULL);
    return variants;
}

/* ---- Scanning ---- */

static void scan_from(HASH_SEQ_STATUS *scan, HTAB *table, uint32 bucket) {
    hash_seq_init(scan, table);
    scan->curBucket = bucket;
}

void table_sample(HTAB *table, bool (*take)(void *entry, void *context), void *context) {
    uint32 *hand = table == class_table ? &hands->of_classes : &hands->of_variants;
    HASH_SEQ_STATUS scan;

    scan_from(&scan, table, *hand);
    for (long left = hash_get_num_entries(table); left > 0; left--) {
        void *entry;

        while ((entry = hash_seq_search(&scan)) == NULL)
            scan_from(&scan, table, 0);
        if (!take(entry, context))
            break;
    }
    *hand = scan.curBucket;
    hash_seq_term(&scan);
}

static TableWalk begin_walk(const StoreFilter *filter, bool is_of_classes) {
    TableWalk walk = {*filter, is_of_classes};

    initStringInfo(&walk.keys);
    return walk;
}

TableWalk table_walk_classes(const StoreFilter *filter) {
    return begin_walk(filter, true);
}

TableWalk table_walk_variants(const StoreFilter *filter) {
    return begin_walk(filter, false);
}

static void read_keys(TableWalk *walk) {
    HASH_SEQ_STATUS scan;
    const MarginClassKey *entry;
    int count = 0;

    /* An LWLock is not handed to its waiters: they get it only if it is free when they wake. */
    if (walk->bucket > 0 && shared_by_connections() && IsUnderPostmaster)
        pg_usleep(1);
    resetStringInfo(&walk->keys);
    shared_lock(LOCK_TABLE, LW_SHARED);
    scan_from(&scan, walk->is_of_classes ? class_table : variant_table, walk->bucket);
    while ((entry = hash_seq_search(&scan)) != NULL) {
        if (store_filter_matches(&walk->filter, entry)) {
            const MarginVariantKey key =
                walk->is_of_classes ? (MarginVariantKey){*entry} : *(const MarginVariantKey *)entry;

            appendBinaryStringInfo(&walk->keys, (const char *)&key, sizeof key);
        }
        if (++count >= ENTRIES_PER_LOCK && scan.curEntry == NULL) {
            hash_seq_term(&scan);
            break;
        }
    }
    shared_unlock(LOCK_TABLE);
    walk->bucket = scan.curBucket;
    walk->has_read_all = entry == NULL;
}

bool table_walk_next(TableWalk *walk, MarginVariantKey *key) {
    StringInfo keys = &walk->keys;

    while (keys->cursor == keys->len) {
        if (walk->has_read_all) {
            pfree(keys->data);
            return false;
        }
        read_keys(walk);
    }
    memcpy(key, keys->data + keys->cursor, sizeof *key);
    keys->cursor += sizeof *key;
    return true;
}
