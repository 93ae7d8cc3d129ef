/* The keeper: it saves the store, and sends a visitor to each database whose mirror needs one. */
#include "shim/base/compat.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_database.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "border/mirror.h"
#include "shim/base/settings.h"
#include "shim/store/directives.h"
#include "shim/store/persist.h"
#include "shim/store/queue.h"
#include "shim/store/upkeep.h"
#include "shim/worker/connect.h"

/* Nothing wakes a process for an invalidation message, so this is how late a standby follows. */
#define TICK_MS 100
/* Heavy DDL overflows the queue of those messages time and again. */
#define SWEEP_MS 30000
/* What pg_database says of a database whose DROP was interrupted. */
#define HALF_DROPPED (-2)

extern PGDLLEXPORT void pg_margin_keeper_main(Datum argument);

typedef struct Database {
    Oid oid;
    uint32 hash; /* in invalidation messages */
    bool is_listed;
    bool is_caught_up;  /* it was visited after recovery, so its mirror has no more news */
    uint64 fingerprint; /* of its directives */
    uint64 new_fingerprint;
    VisitResult last;
    MarginRound round;
} Database;

static HTAB *databases;
static bool must_list = true;
static bool missed_messages;
static bool roles_changed;

static Oid visited;
static BackgroundWorkerHandle *visitor;

#define FOREACH_DATABASE(database, scan)                                                           \
    hash_seq_init(&(scan), databases);                                                             \
    for (Database * (database); ((database) = hash_seq_search(&(scan))) != NULL;)

/* ---- What calls for a visit ---- */

static void on_database_message(Datum argument, int cache, uint32 hash) {
    HASH_SEQ_STATUS scan;

    must_list = true;
    missed_messages |= hash == 0;
    FOREACH_DATABASE(database, scan) {
        database->round.is_stirred |= database->hash == hash;
    }
}

static void on_role_message(Datum argument, int cache, uint32 hash) {
    roles_changed |= hash != 0;
}

static void list_databases(void) {
    HASH_SEQ_STATUS scan;
    Relation catalog = table_open(DatabaseRelationId, AccessShareLock);

    must_list = false;

    TableScanDesc rows = table_beginscan_catalog(catalog, 0, NULL);

    for (HeapTuple tuple; (tuple = heap_getnext(rows, ForwardScanDirection)) != NULL;) {
        const Form_pg_database form = (Form_pg_database)GETSTRUCT(tuple);
        const uint32 hash = GetSysCacheHashValue1(DATABASEOID, ObjectIdGetDatum(form->oid));
        bool known;

        if (!form->datallowconn || form->datconnlimit == HALF_DROPPED)
            continue;

        Database *database = hash_search(databases, &form->oid, HASH_ENTER, &known);

        if (!known)
            *database = (Database){form->oid, hash, .round.is_stirred = true};
        database->is_listed = true;
    }
    table_endscan(rows);
    table_close(catalog, AccessShareLock);
    FOREACH_DATABASE(database, scan) {
        if (!database->is_listed)
            hash_search(databases, &database->oid, HASH_REMOVE, NULL);
        else
            database->is_listed = false;
    }
}

/* Starting a transaction takes in the messages. */
static void hear_messages(void) {
    MemoryContext caller = CurrentMemoryContext;

    StartTransactionCommand();
    if (must_list) {
        PushActiveSnapshot(GetTransactionSnapshot());
        list_databases();
        PopActiveSnapshot();
    }
    CommitTransactionCommand();
    MemoryContextSwitchTo(caller);
}

static void take_fingerprints(void) {
    List *directives = directives_list(InvalidOid);
    HASH_SEQ_STATUS scan;
    ListCell *cell;

    foreach (cell, directives) {
        const Directive *directive = lfirst(cell);
        Database *database = hash_search(databases, &directive->key.class_.dbid, HASH_FIND, NULL);

        if (database != NULL)
            database->new_fingerprint += directive->mark.digest + settings.keep_constants;
    }
    FOREACH_DATABASE(database, scan) {
        database->round.is_stirred |= database->new_fingerprint != database->fingerprint &&
                                      database->last.has_mirror && !RecoveryInProgress();
        database->fingerprint = database->new_fingerprint;
        database->new_fingerprint = 0;
    }
}

static void notice_pin_changes(void) {
    static uint32 seen;
    const uint32 changes = pg_atomic_read_u32(&shared()->pin_changes);

    if (changes == seen)
        return;
    seen = changes;
    if (changes != shared()->saved.pin_changes)
        persist_write_pins(LOG);
    take_fingerprints();
}

static void notice_other_changes(TimestampTz now) {
    static TimestampTz swept_at;
    const bool sweeps = missed_messages && TimestampDifferenceExceeds(swept_at, now, SWEEP_MS);
    const bool is_primary = !RecoveryInProgress();
    /* A visit may already have passed a row that it is about to report as waiting. */
    const bool saw_ddl = visitor == NULL && upkeep_take_ddl();
    bool awaits_ddl = visitor != NULL;
    HASH_SEQ_STATUS scan;

    FOREACH_DATABASE(database, scan) {
        const bool hopes = database->last.hopeful > 0;
        const bool is_promoted =
            is_primary && database->last.has_mirror && !database->last.could_write;

        awaits_ddl |= hopes;
        database->round.is_stirred |=
            sweeps || (is_promoted && database->oid != visited) || (saw_ddl && hopes) ||
            (roles_changed && is_primary &&
             (hopes || database->fingerprint != 0 || database->oid == visited));
    }
    upkeep_await_ddl(awaits_ddl);
    roles_changed = false;
    if (sweeps) {
        missed_messages = false;
        swept_at = now;
    }
}

/* ---- Visits ---- */

static Oid next_due(TimestampTz now) {
    const Database *first = NULL;
    HASH_SEQ_STATUS scan;

    FOREACH_DATABASE(database, scan) {
        if (margin_round_is_due(&database->round, now) && !upkeep_is_vacated(database->oid) &&
            (first == NULL || database->round.began_at < first->round.began_at))
            first = database;
    }
    return first != NULL ? first->oid : InvalidOid;
}

static void begin_visit(TimestampTz now) {
    const Oid asked = upkeep_asked_for();
    const Oid dbid = OidIsValid(asked) ? asked : next_due(now);
    Database *database = hash_search(databases, &dbid, HASH_FIND, NULL);

    if (!OidIsValid(dbid))
        return;

    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

    visitor = upkeep_begin_visit(
        (Visit){dbid, database == NULL || !database->is_caught_up, !OidIsValid(asked)});
    MemoryContextSwitchTo(caller);
    if (visitor == NULL)
        return;
    visited = dbid;
    upkeep_await_ddl(true);
    if (database != NULL)
        margin_round_begin(&database->round, OidIsValid(asked), now);
}

static void end_visit(TimestampTz now) {
    const VisitResult result = upkeep_end_visit();
    Database *database = hash_search(databases, &visited, HASH_FIND, NULL);

    pfree(visitor);
    visitor = NULL;
    visited = InvalidOid;
    if (database == NULL)
        return;
    if (result.succeeded) {
        database->last = result;
        database->is_caught_up = result.has_mirror && result.could_write;
    }
    margin_round_end(&database->round,
                     !result.succeeded    ? MARGIN_VISIT_FAILED
                     : result.cut_short   ? MARGIN_VISIT_CUT_SHORT
                     : result.hopeful > 0 ? MARGIN_VISIT_LEFT_ROWS
                                          : MARGIN_VISIT_COMPLETE,
                     now);
}

/* ---- The loop ---- */

static void reload(TimestampTz *saved_at) {
    const Settings before = settings;

    ConfigReloadPending = false;
    ProcessConfigFile(PGC_SIGHUP);
    if (settings.keep_constants != before.keep_constants)
        shared_note_pin_change();
    if (settings.keep_constants != before.keep_constants || settings.save != before.save)
        *saved_at = 0;
}

static void leave(int code, Datum argument) {
    if (visitor != NULL) {
        TerminateBackgroundWorker(visitor);
        upkeep_end_visit();
    }
    upkeep_enlist_keeper(false);
}

static void tick(TimestampTz *saved_at) {
    const TimestampTz now = GetCurrentTimestamp();
    pid_t pid;

    if (ConfigReloadPending)
        reload(saved_at);
    if (visitor != NULL && GetBackgroundWorkerPid(visitor, &pid) == BGWH_STOPPED)
        end_visit(now);
    hear_messages();
    notice_pin_changes();
    notice_other_changes(now);
    if (visitor == NULL)
        begin_visit(now);
    queue_find_worker();
    if (TimestampDifferenceExceeds(*saved_at, now, settings.save_interval) || now < *saved_at) {
        persist_write_pins(LOG);
        persist_write_store(LOG);
        *saved_at = GetCurrentTimestamp();
    }
}

void pg_margin_keeper_main(Datum argument) {
    HASHCTL info = {.keysize = sizeof(Oid), .entrysize = sizeof(Database)};
    MemoryContext scratch =
        AllocSetContextCreate(TopMemoryContext, "pg_margin keeper", ALLOCSET_DEFAULT_SIZES);

    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
    BackgroundWorkerUnblockSignals();
    worker_connect(InvalidOid, "0");
    databases = hash_create("pg_margin databases", 16, &info, HASH_ELEM | HASH_BLOBS);
    CacheRegisterSyscacheCallback(DATABASEOID, on_database_message, 0);
    CacheRegisterSyscacheCallback(AUTHOID, on_role_message, 0);
    upkeep_enlist_keeper(true);
    before_shmem_exit(leave, 0);
    for (TimestampTz saved_at = settings.keep_constants == KEEP_NOWHERE ? 0 : GetCurrentTimestamp();
         !ShutdownRequestPending;) {
        MemoryContextSwitchTo(scratch);
        tick(&saved_at);
        MemoryContextReset(scratch);
        WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, TICK_MS,
                  PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
    }
    proc_exit(1); /* so that it is started again, unless the server is stopping */
}
