#include "shim/store/pins.h"

#include "utils/timestamp.h"

#include "shim/base/plan_cache.h"
#include "shim/store/controls.h"
#include "shim/store/table.h"

/* Of the store, for an ordinary role's pins. */
#define SHARE_FOR_ROLE 20

static bool is_same_key(const MarginVariantKey *one, const MarginVariantKey *other) {
    return memcmp(one, other, offsetof(MarginVariantKey, is_pin)) == 0;
}

/* A pin may be for plans that were cached under another query id, or under none. */
static void drop_cached_plans(void) {
    shared_note_pin_change();
    plan_cache_drop_all();
}

static void list_pin(Locked *locked, void *list) {
    const VariantEntry *entry = locked->variant;
    PinScope *scope = palloc(sizeof *scope);

    *scope = (PinScope){entry->key,
                        locked->class_->class_.lookup,
                        entry->variant.settings,
                        entry->variant.constants,
                        entry->variant.choice.decided_at,
                        entry->variant.choice.outline.shape,
                        entry->texts.bytes,
                        is_for_any_constants(locked->class_, &entry->key)};
    *(List **)list = lappend(*(List **)list, scope);
}

List *pins_list(Oid dbid) {
    List *scopes = NIL;

    store_each_pin(&(StoreFilter){.dbid = dbid}, list_pin, &scopes);
    return scopes;
}

bool pins_have_room(void) {
    return shared()->pin_count < shared()->max_classes / SHARE_FOR_PINS;
}

/* ---- Ending ---- */

bool pins_end(const MarginVariantKey *key, MarginUndo undo) {
    const MarginVariantKey learned = {key->class_, key->variant};
    Locked locked;

    if (!store_lock(key, STORE_REPLACE, &locked))
        return false;
    MarginVariant *variant = &locked.variant->variant;

    if (is_for_any_constants(locked.class_, key))
        locked.class_->class_.pinned_variant = 0;
    table_move_variant(locked.variant, &learned);
    margin_undo(variant, undo);
    if (variant->sample == MARGIN_BORROWED_SAMPLE)
        store_drop_sample(&locked);
    store_unlock(&locked); /* which makes the event, and needs the record for it */
    /* No call could run its verdict. */
    if (key->variant == KEY_OF_NO_CONSTANTS && undo == MARGIN_RELEASE &&
        store_lock(&learned, STORE_REPLACE, &locked)) {
        table_remove_variant(locked.variant);
        locked.variant = NULL;
        store_unlock(&locked);
    }
    return true;
}

static bool was_found_as(const ClassEntry *entry, uint64 queryid) {
    for (int i = 0; i < FOUND_AS_SLOTS; i++)
        if (entry->found_as[i] == queryid)
            return entry->pins > 0;
    return false;
}

typedef struct Undoing {
    MarginUndo undo;
    uint64 queryid;
    int changed;
    List *keys;
} Undoing;

static void collect(Locked *locked, void *argument) {
    Undoing *undoing = argument;
    const MarginVariantKey *key = &locked->variant->key;

    if (undoing->queryid == 0 || undoing->queryid == key->class_.queryid ||
        was_found_as(locked->class_, undoing->queryid))
        undoing->keys = lappend(undoing->keys, memcpy(palloc(sizeof *key), key, sizeof *key));
}

static void undo_variant(Locked *locked, void *argument) {
    Undoing *undoing = argument;

    undoing->changed += margin_undo(&locked->variant->variant, undoing->undo);
}

int pins_undo(const StoreFilter *filter, MarginUndo undo) {
    const StoreFilter of_role = {filter->userid, filter->dbid, .caller = filter->caller};
    Undoing undoing = {undo, filter->queryid};
    bool has_other_ids = false;
    ListCell *cell;

    store_each_variant(&of_role, collect, &undoing);
    store_each_pin(&of_role, collect, &undoing);
    foreach (cell, undoing.keys) {
        const MarginVariantKey *key = lfirst(cell);

        has_other_ids |= key->is_pin;
        if (key->is_pin)
            undoing.changed += pins_end(key, undo);
        else if (undo != MARGIN_RELEASE || controls_find(&key->class_) != MARGIN_CONTROL_REJECT)
            store_visit(key, undo_variant, &undoing); /* one role cannot lift the word for all */
    }
    if (has_other_ids)
        drop_cached_plans();
    shared_note_pin_change();
    return undoing.changed;
}

/* ---- Making ---- */

static bool takes_calls_of(const Pin *pin, const PinScope *old) {
    const MarginClassKey *key = &pin->key.class_;
    const MarginClassKey *other = &old->key.class_;

    if (memcmp(key, other, sizeof *key) == 0)
        return pin->any_constants || (pin->constants != 0 && pin->constants == old->constants);
    return pin->any_constants && key->dbid == other->dbid && key->userid == other->userid &&
           key->caller == other->caller && margin_is_alike(&pin->lookup, &old->lookup);
}

typedef enum Fate { STAYS, ENDS, LOSES_ITS_CONSTANTS } Fate;

static const Pin *with_key(const List *pins, const MarginVariantKey *key) {
    ListCell *cell;

    foreach (cell, pins)
        if (is_same_key(&((const Pin *)lfirst(cell))->key, key))
            return lfirst(cell);
    return NULL;
}

/* A pin for any constants goes on for the others when its own get another plan. */
static Fate fate_of(const PinScope *old, const List *pins, const List *replacing) {
    Fate fate = STAYS;
    ListCell *cell;

    foreach (cell, replacing) {
        const Pin *pin = lfirst(cell);

        if (takes_calls_of(pin, old))
            fate = pin->any_constants || !old->any_constants ? ENDS
                   : pin->order.outline.shape != old->shape  ? LOSES_ITS_CONSTANTS
                                                             : fate;
    }

    const Pin *heir = with_key(fate != STAYS || old->any_constants ? pins : NIL, &old->key);

    if (heir == NULL)
        return fate;
    return old->any_constants && !heir->any_constants && heir->order.outline.shape != old->shape
               ? LOSES_ITS_CONSTANTS
               : STAYS;
}

static void take_constants_from(const MarginVariantKey *key) {
    Locked locked;

    if (key->variant == KEY_OF_NO_CONSTANTS || !store_lock(key, STORE_REPLACE, &locked))
        return;
    table_move_variant(locked.variant, &(MarginVariantKey){key->class_, KEY_OF_NO_CONSTANTS, true});
    locked.class_->class_.pinned_variant = KEY_OF_NO_CONSTANTS;
    locked.variant->variant.constants = 0;
    store_unlock(&locked);
}

static void put(const Pin *pin) {
    const MarginVariantKey key = margin_pin_key(pin->key);
    Locked locked;

    if (!store_lock(&key, STORE_ADD_PIN, &locked))
        ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED), errmsg("too many pins"));
    VariantEntry *learned =
        hash_search(variant_table, &(MarginVariantKey){key.class_, key.variant}, HASH_FIND, NULL);

    /* A review has found another plan for constants that were pinned. */
    if (learned != NULL && learned->variant.choice.outline.shape == pin->order.outline.shape &&
        margin_can_be_pinned(&learned->variant.choice)) {
        learned->variant.epoch += locked.variant->variant.epoch;
        table_move_variant(learned, &key);
        locked.variant = learned;
    }
    margin_fix_plan(&locked.class_->class_, &locked.variant->variant, key.variant, &pin->order,
                    GetCurrentTimestamp());
    if (pin->constants != 0)
        locked.variant->variant.constants = pin->constants;
    if (pin->any_constants)
        locked.class_->class_.pinned_variant = key.variant;
    if (pin->lookup.wording != 0)
        pins_set_lookup(&locked, &pin->lookup);
    if (pin->texts.of[MARGIN_TEXT_QUERY][0] != '\0')
        store_set_texts(&locked, &pin->texts);
    store_unlock(&locked);
}

typedef struct Count {
    Oid role;
    int of_all;
    int of_role;
    Size bytes_of_all;
    Size bytes_of_role;
} Count;

static void add_to(Count *count, const MarginVariantKey *key, Size text_bytes) {
    count->of_all++;
    count->bytes_of_all += text_bytes;
    if (key->class_.userid == count->role) {
        count->of_role++;
        count->bytes_of_role += text_bytes;
    }
}

static Size text_bytes_of(const Pin *pin) {
    const Texts texts = pin->texts.of[MARGIN_TEXT_QUERY][0] != '\0'
                            ? pin->texts
                            : store_texts(&(MarginVariantKey){pin->key.class_, pin->key.variant});

    return texts_bytes(&texts);
}

static void require_room(const Count *count, bool by_superuser) {
    const int most =
        Max(1, shared()->max_classes / (by_superuser ? SHARE_FOR_PINS : SHARE_FOR_ROLE));

    if (count->of_all > shared()->max_classes / SHARE_FOR_PINS || count->of_role > most)
        ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED), errmsg("too many pins"),
                errdetail("The limit is %d for this role and %d for the server.", most,
                          shared()->max_classes / SHARE_FOR_PINS),
                errhint("Release some with pg_margin_release(), or raise pg_margin.max_classes."));

    const Size capacity = text_pool_capacity();

    if (!by_superuser && (count->bytes_of_all > capacity / SHARE_FOR_PINS ||
                          count->bytes_of_role > capacity / TEXT_SHARE_FOR_ROLE))
        ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                errmsg("the pins' texts are too long"),
                errdetail("The limit is %zu kB for this role and %zu kB for the server.",
                          capacity / TEXT_SHARE_FOR_ROLE / 1024, capacity / SHARE_FOR_PINS / 1024),
                errhint("Release some with pg_margin_release(), or raise pg_margin.text_memory."));
}

void pins_put(List *pins, bool by_superuser) {
    if (pins == NIL)
        return;
    Count count = {((Pin *)linitial(pins))->key.class_.userid};
    List *present = pins_list(InvalidOid);
    List *replacing = NIL;
    List *fates = NIL;
    bool adds = false;
    ListCell *cell;
    ListCell *fate;

    foreach (cell, pins) {
        const MarginVariantKey key = margin_pin_key(((Pin *)lfirst(cell))->key);
        MarginVariant stored;

        if (((Pin *)lfirst(cell))->replaces_others)
            replacing = lappend(replacing, lfirst(cell));
        if (!store_recall_variant(&key, &stored)) {
            add_to(&count, &key, text_bytes_of(lfirst(cell)));
            adds = true;
        }
    }
    foreach (cell, present) {
        const PinScope *old = lfirst(cell);

        fates = lappend_int(fates, fate_of(old, pins, replacing));
        if (llast_int(fates) != ENDS)
            add_to(&count, &old->key, old->text_bytes);
        if (llast_int(fates) == LOSES_ITS_CONSTANTS && with_key(pins, &old->key) != NULL) {
            add_to(&count, &old->key, old->text_bytes);
            adds = true;
        }
    }
    if (adds)
        require_room(&count, by_superuser);

    forboth (cell, present, fate, fates) {
        if (lfirst_int(fate) == LOSES_ITS_CONSTANTS)
            take_constants_from(&((PinScope *)lfirst(cell))->key);
    }
    foreach (cell, pins)
        put(lfirst(cell));
    forboth (cell, present, fate, fates) {
        if (lfirst_int(fate) == ENDS)
            pins_end(&((PinScope *)lfirst(cell))->key, MARGIN_RELEASE);
    }
    drop_cached_plans();
}

/* ---- Other query ids ---- */

void pins_note_found(const MarginClassKey *pinned, uint64 queryid) {
    Locked locked;

    if (!store_lock(&(MarginVariantKey){*pinned}, STORE_EXISTING, &locked))
        return;
    uint64 *ids = locked.class_->found_as;

    if (queryid != pinned->queryid && !was_found_as(locked.class_, queryid)) {
        memmove(ids + 1, ids, (FOUND_AS_SLOTS - 1) * sizeof *ids);
        ids[0] = queryid;
    }
    store_unlock(&locked);
}

static void take_listed_id(Locked *locked, void *queryid) {
    if (was_found_as(locked->class_, *(uint64 *)queryid))
        *(uint64 *)queryid = locked->class_->key.queryid;
}

uint64 pins_listed_id(const StoreFilter *filter) {
    uint64 queryid = filter->queryid;

    store_each_pin(&(StoreFilter){filter->userid, filter->dbid}, take_listed_id, &queryid);
    return queryid;
}

static void add_controls(Locked *locked, void *argument) {
    List **controls = argument;

    for (int i = 0;
         i < FOUND_AS_SLOTS && locked->class_->pins > 0 && locked->class_->found_as[i] != 0; i++) {
        MarginControl *control =
            memcpy(palloc(sizeof *control), linitial(*controls), sizeof *control);

        control->followed_queryid = control->queryid;
        control->queryid = locked->class_->found_as[i];
        *controls = lappend(*controls, control);
    }
}

List *pins_controls_like(const MarginControl *control) {
    List *controls = list_make1(unconstify(MarginControl *, control));

    store_each_class(&(StoreFilter){control->userid, control->dbid, control->queryid}, add_controls,
                     &controls);
    return controls;
}

void pins_set_lookup(const Locked *locked, const MarginPinLookup *lookup) {
    locked->class_->class_.lookup = *lookup;
    shared_note_pin_change();
}
