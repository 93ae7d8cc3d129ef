/* The tables of classes and variants: entries come and go here. shared.h states the locking. */
#pragma once

#include "shim/store/entry.h"

#include "lib/stringinfo.h"

Size tables_bytes(void);
void tables_create(void);

/* ---- Under the exclusive table lock ---- */

/* The key must be new, and the table must have room. */
ClassEntry *table_add_class(const MarginClassKey *key);
VariantEntry *table_add_variant(const MarginVariantKey *key, ClassEntry *class_);
/* Gives it another key in its class. An entry that has that key goes. */
void table_move_variant(VariantEntry *entry, const MarginVariantKey *key);
/* For one that has none. False if there is no room. */
bool table_take_texts(VariantEntry *entry, Size bytes);
void table_free_texts(VariantEntry *entry);
void table_remove_variant(VariantEntry *entry);
/* With its variants, which it counts. */
int table_remove_class(ClassEntry *entry);
/* The class's first if `after` is NULL, and NULL after its last. */
VariantEntry *table_next_variant(ClassEntry *class_, VariantEntry *after);
/* Offers entries until `take` returns false or all have been offered. Each call goes on from where
 * the last one stopped, in whichever process. */
void table_sample(HTAB *table, bool (*take)(void *entry, void *context), void *context);

/* ---- With no lock held ---- */

/* Gives the matching keys, which it reads a few at a time. An entry that exists throughout is given
 * once; one that comes or goes meanwhile may be given or not. A class's key has a variant of 0. */
typedef struct TableWalk {
    StoreFilter filter;
    bool is_of_classes;
    bool has_read_all;
    uint32 bucket;
    StringInfoData keys;
} TableWalk;

TableWalk table_walk_classes(const StoreFilter *filter);
TableWalk table_walk_variants(const StoreFilter *filter);
/* False at the end, where it frees its memory. */
bool table_walk_next(TableWalk *walk, MarginVariantKey *key);
