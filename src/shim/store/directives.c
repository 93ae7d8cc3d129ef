#include "shim/store/directives.h"

#include "common/hashfn.h"

#include "border/pins.h"
#include "shim/base/plan_cache.h"
#include "shim/store/controls.h"
#include "shim/store/disclosure.h"
#include "shim/store/file.h"
#include "shim/store/pins.h"

/* A record in the mirror outlives its server's version, which the row gives. */
#define ANY_MAJOR 0

static MarginControl control_of(const Directive *directive) {
    const MarginClassKey *key = &directive->key.class_;

    return (MarginControl){key->dbid,
                           key->userid,
                           key->queryid,
                           directive->control,
                           directive->first_queryid,
                           directive->followed_queryid};
}

const char *directive_kind_name(MarginControlKind control) {
    return control == MARGIN_CONTROL_EXCLUDE  ? "exclude"
           : control == MARGIN_CONTROL_REJECT ? "reject"
                                              : "pin";
}

/* ---- Listing ---- */

static uint64 mix(uint64 hash, const void *bytes, size_t size) {
    return hash_bytes_extended(bytes, (int)size, hash) | 1;
}

uint64 directive_identity(const MarginVariantKey *key) {
    return mix(0, key, offsetof(MarginVariantKey, is_pin));
}

Stored directive_saved_pin(const Directive *directive) {
    Stored saved = *directive->pin;

    saved.texts = texts_to_save(&saved.texts, saved.saves_constants);
    saved.class_.class_ = class_to_save(&saved.class_.class_);
    return saved;
}

static Mark mark_of_pin(const Directive *directive) {
    const Stored saved = directive_saved_pin(directive);
    const Stored *pin = &saved;
    const MarginChoice *choice = &pin->variant.choice;
    const MarginClass *class_ = &pin->class_.class_;
    const uint64 terms[] = {choice->decided_at, choice->outline.shape, choice->grounds,
                            choice->recipe.families, is_for_any_constants(&pin->class_, &pin->key)};
    Mark mark = {directive_identity(&pin->key)};

    mark.digest = mix(mark.identity, terms, sizeof terms);
    mark.digest =
        mix(mark.digest, choice->recipe.rules, choice->recipe.rule_count * sizeof(MarginRule));
    mark.digest = mix(mark.digest, &class_->lookup, sizeof class_->lookup);
    mark.digest = mix(mark.digest, &pin->variant.allowed, sizeof pin->variant.allowed);
    mark.digest += pin->variant.constants * 2;
    for (int i = 0; i < MARGIN_TEXTS; i++)
        if (i <= MARGIN_TEXT_CURSOR_OPTIONS || i == MARGIN_TEXT_RULES)
            mark.digest = mix(mark.digest, pin->texts.of[i], strlen(pin->texts.of[i]));
    return mark;
}

static Directive *of_pin(const Stored *pin) {
    Directive *directive = palloc(sizeof *directive);

    *directive = (Directive){pin->key, .pin = memcpy(palloc(sizeof *pin), pin, sizeof *pin)};
    return directive;
}

static Directive *of_control(const MarginControl *control) {
    Directive *directive = palloc(sizeof *directive);

    *directive = (Directive){
        {{.dbid = control->dbid, .userid = control->userid, .queryid = control->queryid}},
        (MarginControlKind)control->kind,
        .first_queryid = control->first_queryid,
        .followed_queryid = control->followed_queryid};
    return directive;
}

static void list_pin(Locked *locked, void *list) {
    const Stored pin = store_locked_copy(locked);

    *(List **)list = lappend(*(List **)list, of_pin(&pin));
}

List *directives_list(Oid dbid) {
    int count;
    const MarginControl *controls = controls_list(&count);
    List *directives = NIL;
    ListCell *cell;

    store_each_pin(&(StoreFilter){.dbid = dbid}, list_pin, &directives);
    foreach (cell, directives)
        ((Directive *)lfirst(cell))->mark = mark_of_pin(lfirst(cell));
    for (const MarginControl *control = controls; control < controls + count; control++) {
        if (OidIsValid(dbid) && control->dbid != dbid)
            continue;

        Directive *directive = of_control(control);
        const uint64 identity = directive_identity(&directive->key);

        directive->mark = (Mark){identity, mix(0, control, offsetof(MarginControl, first_queryid))};
        directives = lappend(directives, directive);
    }
    return directives;
}

bool directive_is_same_pin(const Directive *one, const Directive *other) {
    return one->pin != NULL && other != NULL && other->pin != NULL &&
           one->pin->variant.choice.decided_at == other->pin->variant.choice.decided_at &&
           is_for_any_constants(&one->pin->class_, &one->pin->key) ==
               is_for_any_constants(&other->pin->class_, &other->pin->key);
}

Directive *directive_without_hashes(Directive *directive) {
    if (directive == NULL || directive->pin == NULL)
        return directive;

    Stored pin = *directive->pin;

    pin.key.variant = pin.class_.class_.pinned_variant = KEY_OF_NO_CONSTANTS;
    pin.variant.constants = 0;
    return is_for_any_constants(&directive->pin->class_, &directive->pin->key) ? of_pin(&pin)
                                                                               : NULL;
}

/* ---- As bytes ---- */

bytea *directive_encode(const Directive *directive) {
    StringInfo out = makeStringInfo();

    appendStringInfoSpaces(out, VARHDRSZ);
    file_add_header(out, ANY_MAJOR);
    if (directive->pin != NULL) {
        const Stored saved = directive_saved_pin(directive);
        const Stored *pin = &saved;
        MarginRecord variant = {MARGIN_VARIANT_RECORD, pin->key, {.variant = pin->variant}};

        memcpy(variant.texts, pin->texts.of, sizeof variant.texts);
        file_add_record(out, &(MarginRecord){MARGIN_CLASS_RECORD,
                                             {pin->key.class_},
                                             {.class_ = pin->class_.class_}});
        file_add_record(out, &variant);
    } else {
        file_add_record(
            out, &(MarginRecord){MARGIN_CONTROL_RECORD, .as.control = control_of(directive)});
    }
    SET_VARSIZE(out->data, out->len);
    return (bytea *)out->data;
}

Directive *directive_decode(const bytea *record) {
    MarginRecord *first = palloc0(2 * sizeof *first);
    MarginRecord *second = first + 1;
    const char *fault;
    MarginFile *file =
        margin_file_open(VARDATA_ANY(record), VARSIZE_ANY_EXHDR(record), ANY_MAJOR, &fault);

    if (file != NULL && margin_file_next(file, first))
        margin_file_next(file, second);
    margin_file_close(file);
    if (first->kind == MARGIN_CONTROL_RECORD)
        return of_control(&first->as.control);
    if (first->kind != MARGIN_CLASS_RECORD || !second->key.is_pin)
        return NULL;

    Stored pin = {second->key, {.class_ = first->as.class_}, second->as.variant};

    memcpy(pin.texts.of, second->texts, sizeof pin.texts.of);
    margin_complete_freeze(&pin.class_.class_, &pin.variant);
    return of_pin(&pin);
}

/* ---- Into the store ---- */

static bool apply_pin(const MarginVariantKey *key, const Stored *pin) {
    Locked locked;

    if (!store_lock(key, STORE_ADD_PIN, &locked))
        return false;

    MarginClass *class_ = &locked.class_->class_;
    MarginVariant *variant = &locked.variant->variant;
    const uint32 epoch = variant->epoch;

    const uint64 for_any_constants = class_->pinned_variant;

    if (class_->checks == 0 && locked.class_->pins == 1) {
        *class_ = pin->class_.class_;
        locked.class_->counted = margin_savings_of(class_); /* it was not saved in this hour */
    }
    class_->pinned_variant = is_for_any_constants(&pin->class_, &pin->key) ? key->variant
                             : for_any_constants != key->variant           ? for_any_constants
                                                                           : 0;
    class_->keyed_by_whole_values |= pin->class_.class_.keyed_by_whole_values;
    if (pin->class_.class_.lookup.wording != 0)
        class_->lookup = pin->class_.class_.lookup;
    *variant = pin->variant;
    variant->queued_at = 0;
    variant->epoch = epoch + 1; /* or the saved store's copy would pass for a later one */

    Texts texts = pin->texts;

    if (key->class_.dbid != pin->key.class_.dbid) /* they name tables by number */
        texts.of[MARGIN_TEXT_CURE_FACTS] = "";
    store_load_texts(&locked, &texts);
    store_unlock(&locked);
    return true;
}

static void undo_variant(Locked *locked, void *undo) {
    margin_undo(&locked->variant->variant, *(MarginUndo *)undo);
}

/* A pin that the control ended has a row of its own to say so. */
static void undo_statement(const MarginClassKey *key, MarginUndo undo) {
    store_each_variant(&(StoreFilter){key->userid, key->dbid, key->queryid}, undo_variant, &undo);
}

static void publish(const MarginClassKey *key) {
    shared_note_pin_change();
    plan_cache_drop_everywhere(key->dbid, key->queryid);
}

bool directive_apply(const Directive *directive) {
    const MarginControl control = control_of(directive);

    if (directive->pin != NULL ? !apply_pin(&directive->key, directive->pin)
                               : !controls_add(&control, MAX_CONTROLS))
        return false;
    if (directive->control == MARGIN_CONTROL_REJECT)
        undo_statement(&directive->key.class_, MARGIN_REJECT);
    publish(&directive->key.class_);
    return true;
}

void directive_revoke(const Directive *directive) {
    const MarginControl control = control_of(directive);

    if (directive->pin != NULL) {
        pins_end(&directive->key, MARGIN_REVOKE);
    } else {
        controls_remove_one(&control);
        undo_statement(&directive->key.class_, MARGIN_RELEASE);
    }
    publish(&directive->key.class_);
}
