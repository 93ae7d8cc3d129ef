/* The classes and variants that we remember. shared.h states the locking. */
#pragma once

#include "shim/store/counters.h"
#include "shim/store/entry.h"

#include "border/route.h"

typedef enum StoreAccess {
    STORE_EXISTING,
    STORE_ADD_CLASS,
    /* These hold the table lock exclusively, so texts and keys may be replaced. */
    STORE_ADD_VARIANT, /* a pin must exist: a call may outlast its release */
    STORE_ADD_PIN,     /* or a variant; a new pin takes the place and the past of its variant */
    STORE_REPLACE      /* the variant must exist */
} StoreAccess;

typedef struct Stored {
    MarginVariantKey key;
    ClassEntry class_;
    MarginVariant variant;
    Texts texts;
    bool saves_constants;
} Stored;

typedef void (*StoreVisitor)(Locked *locked, void *context);
typedef void (*StoreReader)(const Stored *stored, void *context);

bool store_has_room(void);
void store_recall(const MarginVariantKey *key, MarginMemory *memory);
/* False if it is gone. */
bool store_recall_variant(const MarginVariantKey *key, MarginVariant *variant);
bool store_keys_whole_values(const MarginClassKey *key);
bool store_lock(const MarginVariantKey *key, StoreAccess access, Locked *locked);
void store_unlock(const Locked *locked);

/* Copies, in the current memory context. */
Texts store_locked_texts(const Locked *locked);
Texts store_texts(const MarginVariantKey *key);
/* It may evict, so the table lock must be exclusive. */
void store_set_texts(const Locked *locked, const Texts *texts);
void store_drop_sample(const Locked *locked);
/* For texts that come from a file or a mirror. */
void store_load_texts(const Locked *locked, const Texts *texts);

/* Whether it is saved with its constants, whatever pg_margin.keep_constants does with others. */
bool store_saves_constants(const VariantEntry *entry);

Stored store_locked_copy(const Locked *locked);

/* False if it is gone. */
bool store_visit(const MarginVariantKey *key, StoreVisitor visit, void *context);

/* These lock one entry at a time, so they see no one moment of the store. */

/* The visitor may only read. */
void store_each_class(const StoreFilter *filter, StoreVisitor visit, void *context);
void store_each_variant(const StoreFilter *filter, StoreVisitor visit, void *context);
void store_each_pin(const StoreFilter *filter, StoreVisitor visit, void *context);
/* The rest take variants and pins alike. */
/* The reader gets a copy with no lock held, in memory that is reset after each call. */
void store_read(const StoreFilter *filter, StoreReader read, void *context);
void store_read_classes(const StoreFilter *filter, void (*read)(const ClassEntry *, void *),
                        void *context);
/* Lists of Stored. They take some kilobytes a variant, so ask for no more than is needed. */
List *store_copy(const StoreFilter *filter);
List *store_copy_if(const StoreFilter *filter, bool (*is_wanted)(const MarginVariant *));
/* Keeps pins. */
void store_forget(const StoreFilter *filter);
