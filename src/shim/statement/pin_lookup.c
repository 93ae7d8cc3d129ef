#include "shim/statement/pin_lookup.h"

#include "lib/stringinfo.h"
#include "utils/memutils.h"

#include "shim/statement/scans.h"
#include "shim/statement/wording.h"
#include "shim/store/controls.h"
#include "shim/store/pins.h"

#define LOOKED_UP_SLOTS 256
#define FILTER_SIZE 16381

typedef struct PinnedClass {
    MarginClassKey key;
    MarginPinLookup lookup;
    bool any_constants;
} PinnedClass;

typedef struct LookedUp {
    MarginClassKey key;
    uint32 pin_changes;
    const PinnedClass *pinned;
} LookedUp;

/* This database's. */
static PinnedClass *pinned;
static size_t pinned_count;
static uint32 pin_changes;
static bool filter[FILTER_SIZE]; /* of their aliases and query ids, one of which stays the same */
static LookedUp looked_up[LOOKED_UP_SLOTS];

MarginPinLookup pin_lookup_of(const Statement *statement, Query *query) {
    return (MarginPinLookup){wording_of(query, statement->source, statement->queryid),
                             .aliases = statement->table_aliases};
}

bool pin_lookup_is_alike(const MarginPinLookup *one, const MarginPinLookup *other) {
    return one->wording >> 32 == other->wording >> 32;
}

static void add_if_pinned(Locked *locked, void *classes) {
    const ClassEntry *entry = locked->class_;
    const PinnedClass class_ = {entry->key, entry->class_.lookup,
                                entry->class_.pinned_variant != 0};

    if (entry->pins > 0)
        appendBinaryStringInfo(classes, (const char *)&class_, sizeof class_);
}

static pg_noinline void copy_pinned_classes(uint32 changes) {
    StringInfoData classes;

    initStringInfo(&classes);
    if (shared()->has_had_pins)
        store_each_class(&(StoreFilter){.dbid = MyDatabaseId}, add_if_pinned, &classes);

    PinnedClass *all = (PinnedClass *)classes.data;
    const size_t count = classes.len / sizeof *all;

    PinnedClass *copy = MemoryContextAlloc(TopMemoryContext, (count + 1) * sizeof *copy);

    if (pinned != NULL) {
        pfree(pinned);
        memset(filter, 0, sizeof filter);
    }
    pinned = memcpy(copy, all, count * sizeof *copy);
    pinned_count = count;
    pin_changes = changes;
    for (size_t i = 0; i < count; i++)
        filter[all[i].lookup.aliases % FILTER_SIZE] = filter[all[i].key.queryid % FILTER_SIZE] =
            true;
    pfree(all);
}

bool pin_lookup_has_pins(void) {
    const uint32 changes = pg_atomic_read_u32(&shared()->pin_changes);

    if (unlikely(changes != pin_changes))
        copy_pinned_classes(changes);
    return pinned_count > 0;
}

pg_attribute_hot bool pin_lookup_may_be_pinned(const Query *query) {
    return pin_lookup_has_pins() &&
           filter[statement_alias_hash(linitial(query->rtable)) % FILTER_SIZE];
}

pg_attribute_hot bool pin_lookup_may_find(uint64 table_aliases) {
    return pin_lookup_has_pins() && filter[table_aliases % FILTER_SIZE];
}

static pg_noinline const PinnedClass *look_up(const Statement *statement, Query *query,
                                              const MarginClassKey *key) {
    const MarginPinLookup lookup = pin_lookup_of(statement, query);
    const PinnedClass *found = NULL;

    for (const PinnedClass *class_ = pinned; class_ < pinned + pinned_count; class_++) {
        if (memcmp(&class_->key, key, sizeof *key) == 0)
            return NULL;
        if (class_->key.userid == key->userid && class_->key.caller == key->caller &&
            (class_->lookup.wording == lookup.wording ||
             (class_->key.tables == 0 &&
              class_->key.queryid == key->queryid) || /* pinned without a text */
             (found == NULL && class_->any_constants &&
              pin_lookup_is_alike(&class_->lookup, &lookup))))
            found = class_;
    }
    if (found != NULL)
        pins_note_found(&found->key, key->queryid);
    return found;
}

bool pin_lookup_find(MarginClassKey *key, uint64 wording) {
    if (wording == 0 || !pin_lookup_has_pins())
        return false;
    for (const PinnedClass *class_ = pinned; class_ < pinned + pinned_count; class_++) {
        if (class_->key.userid == key->userid && class_->key.caller == key->caller &&
            class_->lookup.wording == wording) {
            *key = class_->key;
            return true;
        }
    }
    return false;
}

static void follow(Statement *statement, Query *query) {
    if (!pin_lookup_has_pins() || !(filter[statement->table_aliases % FILTER_SIZE] ||
                                    filter[statement->queryid % FILTER_SIZE]))
        return;

    const MarginClassKey key = statement_class_key(statement->queryid, statement->tables);
    LookedUp *slot = &looked_up[(key.queryid ^ key.tables) % LOOKED_UP_SLOTS];

    if (slot->pin_changes != pin_changes || memcmp(&slot->key, &key, sizeof key) != 0)
        *slot = (LookedUp){key, pin_changes, look_up(statement, query, &key)};
    if (slot->pinned != NULL && controls_find(&key) == 0) {
        statement->queryid = slot->pinned->key.queryid;
        statement->tables = slot->pinned->key.tables;
    }
}

MarginSkip pin_lookup_identify(Statement *statement, Query *query, const char *source,
                               int cursor_options, ParamListInfo params) {
    const MarginSkip skip = statement_read(statement, query, source, cursor_options, params);

    if (skip != MARGIN_SKIP_NONE)
        return skip;
    scans_number(statement, query);
    follow(statement, query);
    return statement_rekey(statement);
}
