#include "shim/store/persist.h"

#include <sys/stat.h>
#include <unistd.h>

#include "access/xact.h"
#include "pgstat.h"
#include "port/pg_crc32c.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "utils/memutils.h"

#include "shim/base/settings.h"
#include "shim/store/controls.h"
#include "shim/store/roles.h"
#include "shim/store/store.h"

#define STORE_FILE PGSTAT_STAT_PERMANENT_DIRECTORY "/pg_margin.stat"
#define PIN_FILE "pg_margin.pins"
#define SERVER_MAJOR (PG_VERSION_NUM / 10000)

static pg_crc32c checksum(const char *bytes, size_t size) {
    pg_crc32c crc;

    INIT_CRC32C(crc);
    COMP_CRC32C(crc, bytes, size);
    FIN_CRC32C(crc);
    return crc;
}

/* ---- Writing ---- */

static void start_file(StringInfo file) {
    initStringInfo(file);
    file->len = (int)margin_encode_header(SERVER_MAJOR, file->data, file->maxlen);
}

static void add_record(StringInfo file, const MarginRecord *record) {
    const int size = (int)margin_encode_record(record, NULL, 0);

    enlargeStringInfo(file, size);
    file->len += (int)margin_encode_record(record, file->data + file->len, size);
}

static void add_class(StringInfo file, const ClassEntry *entry) {
    add_record(file, &(MarginRecord){MARGIN_CLASS_RECORD, {entry->key}, {.class_ = entry->class_}});
}

static void add_variant(Held *held, void *file) {
    const VariantEntry *entry = held->variant;
    const Texts texts =
        texts_unpack(entry->text_bytes > 0 ? dsa_get_address(text_area, entry->texts) : NULL);
    MarginRecord record = {MARGIN_VARIANT_RECORD, entry->key, {.variant = entry->variant}};

    memcpy(record.texts, texts.of, sizeof record.texts);
    add_record(file, &record);
}

static void add_if_pinned(Held *held, void *file) {
    if (held->variant->variant.choice.state == MARGIN_PINNED) {
        add_class(file, held->class_);
        add_variant(held, file);
    }
}

/* The old file stays whole until the new one is on disk. */
static bool write_file(StringInfo file, const char *path, int level) {
    char *temporary = psprintf("%s.tmp", path);
    pg_crc32c crc = checksum(file->data, file->len);

    appendBinaryStringInfo(file, (char *)&crc, sizeof crc);

    FILE *stream = AllocateFile(temporary, PG_BINARY_W);
    bool written = stream != NULL && fwrite(file->data, file->len, 1, stream) == 1;

    if (stream != NULL && FreeFile(stream) != 0)
        written = false;
    if (!written)
        ereport(level, errcode_for_file_access(),
                errmsg("pg_margin could not write file \"%s\": %m", temporary));
    written = written && durable_rename(temporary, path, level) == 0;
    if (!written)
        unlink(temporary);
    return written;
}

static void save_at_exit(int code, Datum argument) {
    StringInfoData file;
    HASH_SEQ_STATUS scan;

    /* After a crash the memory cannot be trusted. If the file is still there, nothing has run. */
    if (code != 0 || !settings.save || access(STORE_FILE, F_OK) == 0)
        return;
    start_file(&file);
    for (int i = 0; i < ROLE_SLOTS; i++) {
        const RoleSlot *slot = &shared()->roles[i];
        MarginVariantKey key = {{.dbid = slot->dbid, .userid = slot->userid}, 0};

        if (slot->role.samples > 0)
            add_record(&file, &(MarginRecord){MARGIN_ROLE_RECORD, key, {.role = slot->role}});
    }
    hash_seq_init(&scan, class_table);
    for (ClassEntry *entry; (entry = hash_seq_search(&scan)) != NULL;)
        add_class(&file, entry);
    store_each_variant(&(StoreFilter){0}, add_variant, &file);
    write_file(&file, STORE_FILE, LOG);
}

void persist_pins(void) {
    StringInfoData file;
    int count;
    bool written = false;

    if (shared_by_connections()) {
        shared_lock(LOCK_FILE, LW_EXCLUSIVE);
        start_file(&file);

        MarginControl *controls = controls_list(&count);

        for (int i = 0; i < count; i++)
            add_record(&file, &(MarginRecord){MARGIN_CONTROL_RECORD, .as.control = controls[i]});
        store_each_variant(&(StoreFilter){0}, add_if_pinned, &file);
        written = write_file(&file, PIN_FILE, WARNING);
        shared_unlock(LOCK_FILE);
    }
    if (written)
        return;
    ereport(WARNING, errmsg("the change is in effect but was not saved"),
            shared_by_connections()
                ? errhint("Fix the cause and repeat the call, or a restart may undo it.")
                : errhint("It lasts as long as this connection. Add pg_margin to "
                          "shared_preload_libraries to keep it."));
}

/* ---- Reading ---- */

/* The pin file is read first, so that pins find room. The saved store has the later counts. */
static void load_record(const MarginRecord *record) {
    const bool is_variant = record->kind == MARGIN_VARIANT_RECORD;
    Held held;

    if (record->kind == MARGIN_ROLE_RECORD) {
        roles_put(record->key.class_.dbid, record->key.class_.userid, &record->as.role);
    } else if (record->kind == MARGIN_CONTROL_RECORD) {
        controls_add(&record->as.control, MAX_CONTROLS);
    } else if (store_hold(&record->key, is_variant ? STORE_ADD_VARIANT : STORE_ADD_CLASS, &held)) {
        if (is_variant) {
            Texts texts;

            memcpy(texts.of, record->texts, sizeof texts.of);
            held.class_->pins += (record->as.variant.choice.state == MARGIN_PINNED) -
                                 (held.variant->variant.choice.state == MARGIN_PINNED);
            held.variant->variant = record->as.variant;
            held.variant->variant.queued_at = 0;
            store_set_texts(&held, &texts);
        } else {
            held.class_->class_ = record->as.class_;
        }
        store_release(&held);
    }
}

/* Returns what is wrong with the file, or NULL. */
static const char *read_file(FILE *stream, MarginFile **file) {
    struct stat status;
    const char *fault;
    pg_crc32c crc;

    if (stream == NULL || fstat(fileno(stream), &status) != 0)
        return psprintf("It cannot be read: %m.");
    if (status.st_size < (off_t)sizeof crc || status.st_size > (off_t)MaxAllocSize)
        return "It is not a pg_margin file.";

    const size_t size = status.st_size - sizeof crc;
    char *bytes = palloc_extended(status.st_size, MCXT_ALLOC_NO_OOM);

    if (bytes == NULL || fread(bytes, status.st_size, 1, stream) != 1)
        return psprintf("It cannot be read: %m.");
    memcpy(&crc, bytes + size, sizeof crc);
    *file = margin_file_open(bytes, size, SERVER_MAJOR, &fault);
    if (fault == NULL && !EQ_CRC32C(crc, checksum(bytes, size)))
        return "Its checksum does not match.";
    return fault;
}

static void restore_file(const char *path) {
    FILE *stream = AllocateFile(path, PG_BINARY_R);
    MarginFile *file = NULL;

    if (stream == NULL && errno == ENOENT)
        return;

    const char *fault = read_file(stream, &file);

    if (stream != NULL)
        FreeFile(stream);
    if (fault == NULL) {
        for (MarginRecord record; margin_file_next(file, &record);)
            load_record(&record);
    } else {
        char *aside = psprintf("%s.bad", path);

        ereport(LOG, errmsg("pg_margin is setting file \"%s\" aside as \"%s\"", path, aside),
                errdetail("%s", fault));
        durable_rename(path, aside, LOG);
    }
    margin_file_close(file);
}

/* ---- When ---- */

static void load_at_start(void) {
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "pg_margin load", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);

    restore_file(PIN_FILE);
    if (settings.save)
        restore_file(STORE_FILE);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
    on_shmem_exit(save_at_exit, 0);
}

/*
 * Once the store can change, its file would bring back after a crash what has since been reset or
 * withdrawn. Until then it must outlast a start that fails. Any process that can run a statement,
 * for a client or not, first commits the transaction in which it connects.
 */
static void remove_at_first_commit(XactEvent event, void *argument) {
    static bool removed;

    if (removed || event != XACT_EVENT_PRE_COMMIT)
        return;
    removed = true;
    if (unlink(STORE_FILE) == 0)
        fsync_fname_ext(PGSTAT_STAT_PERMANENT_DIRECTORY, true, false, LOG);
    else if (errno != ENOENT)
        ereport(LOG, errcode_for_file_access(),
                errmsg("pg_margin could not remove file \"%s\": %m", STORE_FILE));
}

void persist_install_hooks(void) {
    shared_install_hooks(load_at_start);
    RegisterXactCallback(remove_at_first_commit, NULL);
}
