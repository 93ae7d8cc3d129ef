#include "shim/store/persist.h"

#include <unistd.h>

#include "access/xact.h"
#include "access/xlog.h"
#include "pgstat.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/memutils.h"

#include "border/pins.h"
#include "shim/base/settings.h"
#include "shim/store/controls.h"
#include "shim/store/disclosure.h"
#include "shim/store/file.h"
#include "shim/store/history.h"
#include "shim/store/hours.h"
#include "shim/store/marks.h"
#include "shim/store/memory.h"
#include "shim/store/roles.h"
#include "shim/store/table.h"
#include "shim/store/upkeep.h"

#define STORE_FILE PGSTAT_STAT_PERMANENT_DIRECTORY "/pg_margin.stat"
#define HISTORY_FILE PGSTAT_STAT_PERMANENT_DIRECTORY "/pg_margin.events"
#define PIN_FILE "pg_margin.pins"

static MemoryContext enter_scratch(void) {
    return MemoryContextSwitchTo(
        AllocSetContextCreate(CurrentMemoryContext, "pg_margin files", ALLOCSET_DEFAULT_SIZES));
}

static void leave_scratch(MemoryContext caller) {
    MemoryContextDelete(MemoryContextSwitchTo(caller));
}

/* ---- Writing ---- */

static void add_class(Locked *locked, void *file) {
    const ClassEntry *entry = locked->class_;

    file_add_record(file, &(MarginRecord){MARGIN_CLASS_RECORD,
                                          {entry->key},
                                          {.class_ = locked_class_to_save(locked)}});
}

static void add_variant(Locked *locked, void *file) {
    MemoryContext caller = enter_scratch();
    const MarginRecord record = locked_variant_to_save(locked);

    file_add_record(file, &record);
    leave_scratch(caller);
}

static void add_if_pinned(Locked *locked, void *file) {
    if (locked->variant->key.is_pin) {
        add_class(locked, file);
        add_variant(locked, file);
    }
}

static void add_classes(FileWriter *file) {
    TableWalk walk = table_walk_classes(&(StoreFilter){0});
    Locked locked;

    for (MarginVariantKey key; table_walk_next(&walk, &key); file_flush(file)) {
        if (store_lock(&key, STORE_EXISTING, &locked)) {
            add_class(&locked, file->pending);
            store_unlock(&locked);
        }
    }
}

static void add_variants(FileWriter *file, StoreVisitor add) {
    TableWalk walk = table_walk_variants(&(StoreFilter){0});

    for (MarginVariantKey key; table_walk_next(&walk, &key); file_flush(file))
        store_visit(&key, add, file->pending);
}

static void encode_store(FileWriter *file) {
    file_add_header(file->pending, SERVER_MAJOR);
    /* With no lock: a slot that is changing hands costs one role a part of its bound. */
    for (const RoleSlot *slot = shared()->roles; slot < shared()->roles + ROLE_SLOTS; slot++) {
        const MarginVariantKey key = {{.dbid = slot->dbid, .userid = slot->userid}, 0};

        if (slot->role.samples > 0)
            file_add_record(file->pending,
                            &(MarginRecord){MARGIN_ROLE_RECORD, key, {.role = slot->role}});
        file_flush(file);
    }
    hours_encode(file);
    add_classes(file);
    add_variants(file, add_variant);
}

/* With the lock for these files. */
static bool write_if_changed(const char *path, FileEncoder encode, uint32 *saved_checksum,
                             int level) {
    if (!settings.save) {
        file_remove(path);
        return true;
    }

    MemoryContext caller = enter_scratch();
    const bool written = file_write_encoded(path, encode, saved_checksum, level);

    leave_scratch(caller);
    return written;
}

static bool write_store(int level) {
    return write_if_changed(STORE_FILE, encode_store, &shared()->saved.store_checksum, level);
}

static bool write_history(int level) {
    return write_if_changed(HISTORY_FILE, history_encode, &shared()->saved.history_checksum, level);
}

bool persist_write_store(int level) {
    shared_lock(LOCK_STORE_FILE, LW_EXCLUSIVE);

    bool written = write_store(level);

    written &= write_history(level);
    shared_unlock(LOCK_STORE_FILE);
    return written;
}

void persist_forgetting(void) {
    if (!shared_by_connections())
        return;
    shared_lock(LOCK_STORE_FILE, LW_EXCLUSIVE);
    if (access(STORE_FILE, F_OK) == 0 && !write_store(LOG))
        file_remove(STORE_FILE);
    shared_unlock(LOCK_STORE_FILE);
}

static void encode_pins(FileWriter *file) {
    int count;
    const MarginControl *controls = controls_list(&count);

    file_add_header(file->pending, SERVER_MAJOR);
    for (int i = 0; i < count; i++)
        file_add_record(file->pending,
                        &(MarginRecord){MARGIN_CONTROL_RECORD, .as.control = controls[i]});
    add_variants(file, add_if_pinned);
}

static bool write_pins(int level) {
    MemoryContext caller = enter_scratch();
    uint32 checksum = 0;
    const bool written = file_write_encoded(PIN_FILE, encode_pins, &checksum, level);

    leave_scratch(caller);
    return written;
}

bool persist_write_pins(int level) {
    Saved *saved = &shared()->saved;

    shared_lock(LOCK_FILE, LW_EXCLUSIVE);

    const uint32 changes = pg_atomic_read_u32(&shared()->pin_changes);
    const bool written =
        (changes == saved->pin_changes && !saved->pins_failed) || write_pins(level);

    saved->pin_changes = changes;
    saved->pins_failed = !written;
    shared_unlock(LOCK_FILE);
    return written;
}

int persist_release(const StoreFilter *released) {
    shared_note_pin_change();
    if (shared_by_connections() && persist_write_pins(WARNING))
        return upkeep_mirror(released);
    ereport(WARNING, errmsg("the change is in effect but was not saved"),
            shared_by_connections()
                ? errhint("Fix the cause and repeat the call, or a restart may undo it.")
                : errhint("It lasts as long as this connection. Add pg_margin to "
                          "shared_preload_libraries to keep it."));
    return 0;
}

void persist_pins(void) {
    persist_release(&(StoreFilter){0});
}

/* ---- Reading ---- */

static void load_class(const Locked *locked, const MarginClass *saved, bool pins_are_known) {
    MarginClass *class_ = &locked->class_->class_;
    const MarginClass as_pinned = *class_;

    *class_ = *saved;
    if (!pins_are_known)
        return;
    class_->pinned_variant = as_pinned.pinned_variant;
    if (locked->class_->pins > 0) {
        class_->lookup = as_pinned.lookup;
        class_->keyed_by_whole_values = as_pinned.keyed_by_whole_values;
    }
}

/* It was saved before a pin was made, changed or released. */
static bool is_outdated(const MarginRecord *record) {
    const MarginVariantKey key = margin_pin_key(record->key);
    const MarginVariant *saved = &record->as.variant;
    MarginVariant pin;

    if (!store_recall_variant(&key, &pin))
        return record->key.is_pin;
    return record->key.is_pin
               ? saved->epoch < pin.epoch || saved->choice.decided_at != pin.choice.decided_at
               : saved->choice.decided_at <= pin.choice.decided_at;
}

static void follow_control(MarginVariant *variant, int control) {
    const MarginState state = variant->choice.state;

    if (control == 0 && state == MARGIN_REJECTED)
        margin_undo(variant, MARGIN_RELEASE);
    else if (control == MARGIN_CONTROL_REJECT && margin_is_verdict(state))
        margin_undo(variant, MARGIN_REJECT);
}

/* False if there was no room. */
static bool load_variant(const MarginRecord *record, bool pins_are_known) {
    const int control = controls_find(&record->key.class_);
    Texts texts;
    Locked locked;

    if (pins_are_known && is_outdated(record))
        return true;
    if (!store_lock(&record->key, STORE_ADD_PIN, &locked))
        return false;
    memcpy(texts.of, record->texts, sizeof texts.of);
    locked.variant->variant = record->as.variant;
    locked.variant->variant.queued_at = 0;
    if (record->key.is_pin)
        margin_complete_freeze(&locked.class_->class_, &locked.variant->variant);
    else if (pins_are_known)
        follow_control(&locked.variant->variant, control);
    store_load_texts(&locked, &texts);
    store_unlock(&locked);
    return true;
}

/* The pin file is read first, so that pins find room. The saved store has the later counts. */
static void load_record(const MarginRecord *record, bool pins_are_known, HTAB *left_out) {
    Locked locked;

    if (record->kind == MARGIN_ROLE_RECORD) {
        roles_put(record->key.class_.dbid, record->key.class_.userid, &record->as.role);
    } else if (record->kind == MARGIN_CONTROL_RECORD) {
        controls_add(&record->as.control, MAX_CONTROLS);
    } else if (record->kind == MARGIN_HOUR_RECORD) {
        hours_load(&record->as.hour);
    } else if (record->kind == MARGIN_EVENT_RECORD) {
        history_load(record);
    } else if (record->kind == MARGIN_VARIANT_RECORD) {
        if (!load_variant(record, pins_are_known) && record->key.is_pin)
            hash_search(left_out, &(uint64){directive_identity(&record->key)}, HASH_ENTER, NULL);
    } else if (store_lock(&record->key, STORE_ADD_CLASS, &locked)) {
        load_class(&locked, &record->as.class_, pins_are_known);
        store_unlock(&locked);
    }
}

/* False if it is missing or bad. left_out gets the identities of the pins that find no room. */
static bool restore_file(const char *path, bool pins_are_known, HTAB *left_out) {
    const FileContents contents = file_read(path);
    const char *fault = NULL;
    MarginFile *file = contents.bytes != NULL
                           ? margin_file_open(contents.bytes, contents.size, SERVER_MAJOR, &fault)
                           : NULL;

    fault = fault ?: contents.fault;
    if (fault != NULL) {
        char *aside = psprintf("%s.bad", path);

        ereport(LOG, errmsg("pg_margin is setting file \"%s\" aside as \"%s\"", path, aside),
                errdetail("%s", fault));
        durable_rename(path, aside, LOG);
    }

    const bool is_whole = file != NULL && fault == NULL;

    for (MarginRecord record; is_whole && margin_file_next(file, &record);)
        load_record(&record, pins_are_known, left_out);
    margin_file_close(file);
    return is_whole;
}

/* ---- When ---- */

/* In an immediate shutdown they stop wherever they are, and still own their latches. */
static bool all_have_left_in_order(void) {
    for (uint32 i = 0; i < ProcGlobal->allProcCount; i++)
        if (ProcGlobal->allProcs[i].procLatch.owner_pid != 0)
            return false;
    return true;
}

/* After a crash the memory cannot be trusted. A start that fails must leave the files alone. */
static void save_at_exit(int code, Datum argument) {
    if (code != 0 || !shared()->saved.has_served || !all_have_left_in_order())
        return;
    if (settings.keep_constants == KEEP_NOWHERE) /* the keeper may not have heard of it */
        shared_note_pin_change();
    persist_write_pins(LOG);
    persist_write_store(LOG);
}

/* Where the store differs from the marks, that must be by an operator's choice. */
static void correct_marks(bool pins_are_known, HTAB *left_out) {
    if (!pins_are_known)
        marks_forget();
    else if (access(BACKUP_LABEL_FILE, F_OK) == 0) /* the two files were copied at two times */
        marks_take_from_store();
    if (hash_get_num_entries(left_out) == 0)
        return;
    marks_forget_some(left_out);
    ereport(LOG, errmsg("pg_margin has no room for %ld saved pins", hash_get_num_entries(left_out)),
            errdetail("Those that a database has mirrored wait there. The next change of a pin "
                      "drops the others."),
            errhint("Raise pg_margin.max_classes."));
}

static void load_at_start(void) {
    MemoryContext caller = enter_scratch();
    HASHCTL info = {
        .keysize = sizeof(uint64), .entrysize = sizeof(uint64), .hcxt = CurrentMemoryContext};
    HTAB *left_out =
        hash_create("pg_margin pins left out", 16, &info, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    const bool pins_are_known = restore_file(PIN_FILE, false, left_out);

    if (settings.save) {
        restore_file(STORE_FILE, pins_are_known, left_out);
        restore_file(HISTORY_FILE, pins_are_known, left_out);
    }
    correct_marks(pins_are_known, left_out);
    leave_scratch(caller);
    shared_note_pin_change();
    if (shared()->pin_count == 0 || (pins_are_known && settings.keep_constants == KEEP_EVERYWHERE))
        shared()->saved.pin_changes = pg_atomic_read_u32(&shared()->pin_changes);
    on_shmem_exit(save_at_exit, 0);
}

/* Any process that can run a statement, for a client or not, first commits the transaction in which
 * it connects. A file that is not kept up would one day bring back what has long been withdrawn. */
static pg_attribute_hot void note_first_commit(XactEvent event, void *argument) {
    static bool has_committed;

    if (event != XACT_EVENT_PRE_COMMIT || has_committed)
        return;
    has_committed = true;
    if (shared()->saved.has_served)
        return;
    shared()->saved.has_served = true;
    if (!settings.save)
        persist_write_store(LOG);
}

void persist_install_hooks(void) {
    memory_install_hooks(load_at_start);
    RegisterXactCallback(note_first_commit, NULL);
}
