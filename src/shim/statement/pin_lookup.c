#include "shim/statement/pin_lookup.h"

#include "utils/memutils.h"

#include "shim/statement/scans.h"
#include "shim/statement/wording.h"
#include "shim/store/controls.h"
#include "shim/store/pins.h"

#define LOOKED_UP_SLOTS 256
#define FILTER_SIZE 16381

/* What a statement's own class leads to. */
typedef struct LookedUp {
    MarginClassKey key;
    uint32 pin_changes;
    bool has_told_alike;
    const PinScope *same;  /* a pin of the class that it belongs to */
    const PinScope *alike; /* the latest for any constants, of a class that is worded alike */
} LookedUp;

/* This database's, by class. */
static PinScope *pins;
static size_t pin_count;
static uint32 pin_changes;
static bool filter[FILTER_SIZE]; /* of their aliases and query ids, one of which stays the same */
static LookedUp looked_up[LOOKED_UP_SLOTS];

MarginPinLookup pin_lookup_of(const Statement *statement, Query *query) {
    return (MarginPinLookup){wording_of(query, statement->source, statement->queryid),
                             statement->table_aliases};
}

static int by_class(const void *one, const void *other) {
    return memcmp(one, other, sizeof(MarginClassKey));
}

static pg_noinline void copy_pins(uint32 changes) {
    List *all = pins_list(MyDatabaseId);
    PinScope *copy = MemoryContextAlloc(TopMemoryContext, (list_length(all) + 1) * sizeof *copy);
    ListCell *cell;

    if (pins != NULL) {
        pfree(pins);
        memset(filter, 0, sizeof filter);
    }
    pins = copy;
    pin_count = 0;
    pin_changes = changes;
    foreach (cell, all) {
        const PinScope *pin = lfirst(cell);

        pins[pin_count++] = *pin;
        filter[pin->lookup.aliases % FILTER_SIZE] = true;
        filter[pin->key.class_.queryid % FILTER_SIZE] = true;
    }
    qsort(pins, pin_count, sizeof *pins, by_class);
    list_free_deep(all);
}

bool pin_lookup_has_pins(void) {
    const uint32 changes = pg_atomic_read_u32(&shared()->pin_changes);

    if (unlikely(changes != pin_changes))
        copy_pins(changes);
    return pin_count > 0;
}

pg_attribute_hot bool pin_lookup_may_be_pinned(const Query *query) {
    return pin_lookup_has_pins() &&
           filter[statement_alias_hash(linitial(query->rtable)) % FILTER_SIZE];
}

pg_attribute_hot bool pin_lookup_may_find(uint64 table_aliases) {
    return pin_lookup_has_pins() && filter[table_aliases % FILTER_SIZE];
}

static bool is_of_same_role(const PinScope *pin, const MarginClassKey *key) {
    return pin->key.class_.userid == key->userid && pin->key.class_.caller == key->caller;
}

static const PinScope *later(const PinScope *one, const PinScope *other) {
    return one == NULL || other->decided_at > one->decided_at ? other : one;
}

static pg_noinline LookedUp look_up(const Statement *statement, Query *query,
                                    const MarginClassKey *key) {
    const MarginPinLookup lookup = pin_lookup_of(statement, query);
    LookedUp found = {*key, pin_changes};
    const PinScope *own = NULL;

    for (const PinScope *pin = pins; pin < pins + pin_count; pin++) {
        const MarginClassKey *class_ = &pin->key.class_;

        if (!is_of_same_role(pin, key))
            continue;
        if (by_class(class_, key) == 0)
            own = pin;
        else if (pin->lookup.wording == lookup.wording ||
                 (class_->tables == 0 &&
                  class_->queryid == key->queryid)) /* pinned without a text */
            found.same = pin;
        if (pin->any_constants && margin_is_alike(&pin->lookup, &lookup))
            found.alike = later(found.alike, pin);
    }
    found.same = own ?: found.same ?: found.alike;
    if (found.same != own)
        pins_note_found(&found.same->key.class_, key->queryid);
    return found;
}

/* NULL if no pin can be for it. */
static LookedUp *look_up_class(const Statement *statement, Query *query) {
    if (!pin_lookup_has_pins() || !(filter[statement->table_aliases % FILTER_SIZE] ||
                                    filter[statement->queryid % FILTER_SIZE]))
        return NULL;
    const MarginClassKey key = statement_class_key(statement->queryid, statement->tables);
    LookedUp *slot = &looked_up[(key.queryid ^ key.tables) % LOOKED_UP_SLOTS];

    if (slot->pin_changes != pin_changes || by_class(&slot->key, &key) != 0)
        *slot = look_up(statement, query, &key);
    return slot->same != NULL && controls_find(&key) == 0 ? slot : NULL;
}

bool pin_lookup_find(MarginClassKey *key, uint64 wording) {
    if (wording == 0 || !pin_lookup_has_pins())
        return false;
    for (const PinScope *pin = pins; pin < pins + pin_count; pin++) {
        if (is_of_same_role(pin, key) && pin->lookup.wording == wording) {
            *key = pin->key.class_;
            return true;
        }
    }
    return false;
}

static void join_class(Statement *statement, const PinScope *pin) {
    statement->queryid = pin->key.class_.queryid;
    statement->tables = pin->key.class_.tables;
    statement->key.class_ = pin->key.class_;
}

MarginSkip pin_lookup_identify(Statement *statement, Query *query, const char *source,
                               int cursor_options, ParamListInfo params) {
    const MarginSkip skip = statement_read(statement, query, source, cursor_options, params);

    if (skip != MARGIN_SKIP_NONE)
        return skip;
    scans_number(statement, query);
    const LookedUp *found = look_up_class(statement, query);

    if (found != NULL)
        join_class(statement, found->same);
    return statement_rekey(statement);
}

static const PinScope *first_pin_of(const MarginClassKey *key) {
    const PinScope *pin = bsearch(key, pins, pin_count, sizeof *pins, by_class);

    while (pin != NULL && pin > pins && by_class(pin - 1, key) == 0)
        pin--;
    return pin;
}

/* A pin is for its constants, whatever the settings and the server that it was made under. */
MarginPinMatch pin_lookup_match(Statement *statement, Query *query, uint64 *pin_key) {
    const MarginClassKey class_ = statement->key.class_;

    if (look_up_class(statement, query) == NULL)
        return MARGIN_NO_PIN;
    /* It may read the catalog, and so comes before any pointer to a pin is taken. */
    const uint64 constants = statement_portable_constants(statement, query);
    LookedUp *found = look_up_class(statement, query);
    const PinScope *of_constants = NULL;
    const PinScope *of_class = NULL;

    for (const PinScope *pin = first_pin_of(&class_);
         pin != NULL && pin < pins + pin_count && by_class(pin, &class_) == 0; pin++) {
        *pin_key = pin->key.variant;
        if (*pin_key == statement->key.variant)
            return MARGIN_SAME_SETTINGS;
        if (pin->constants == constants || *pin_key == constants ||
            *pin_key == statement_variant_under(statement, pin->settings))
            of_constants = later(of_constants, pin);
        of_class = pin->any_constants ? pin : of_class;
    }
    if (of_constants == NULL && of_class == NULL && found != NULL && found->alike != NULL &&
        controls_find(&found->alike->key.class_) == 0) {
        of_class = found->alike;
        if (!found->has_told_alike)
            pins_note_found(&of_class->key.class_, class_.queryid);
        found->has_told_alike = true;
        join_class(statement, of_class);
    }
    if (of_constants == NULL && of_class == NULL)
        return MARGIN_NO_PIN;
    *pin_key = (of_constants ?: of_class)->key.variant;
    return of_constants != NULL ? MARGIN_SAME_CONSTANTS : MARGIN_ANY_CONSTANTS;
}
