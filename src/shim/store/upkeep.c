#include "shim/store/upkeep.h"

#include "access/xlog.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "shim/base/background.h"
#include "shim/store/mirror.h"

#define PATIENCE_MS 5000
#define LOOK_MS 100
#define VACATE_MS 3000
#define KEEP_AWAY_MS 1000
#define LEAST_STAY_MS 1000
#define RESTART_SECONDS 5

typedef enum AskState { ASK_NONE, ASK_OPEN, ASK_TAKEN, ASK_ANSWERED } AskState;

typedef struct Ask {
    AskState state;
    Oid dbid;
    StoreFilter released;
    bool restores;
    int dropped;
    VisitResult result;
} Ask;

/* Under LOCK_UPKEEP, but for the two flags about DDL. */
typedef struct Upkeep {
    Latch *keeper;
    bool awaits_ddl;
    bool saw_ddl;
    Oid vacated;
    TimestampTz vacated_at;
    Visit visit; /* its dbid is InvalidOid between visits */
    TimestampTz visit_began;
    VisitResult result;
    int next_ask;
    Ask asks[FLEXIBLE_ARRAY_MEMBER]; /* one for each PGPROC that can run SQL */
} Upkeep;

static Upkeep *upkeep; /* NULL where there is no keeper to be had */
static shmem_request_hook_type next_shmem_request;
static shmem_startup_hook_type next_shmem_startup;

static void lock(void) {
    shared_lock(LOCK_UPKEEP, LW_EXCLUSIVE);
}

static void unlock(void) {
    shared_unlock(LOCK_UPKEEP);
}

static bool has_passed(TimestampTz since, int ms) {
    return TimestampDifferenceExceeds(since, GetCurrentTimestamp(), ms);
}

static void doze(int ms) {
    WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, ms, PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
}

/* ---- In the postmaster ---- */

static Size upkeep_bytes(void) {
    return sizeof(Upkeep) + MaxBackends * sizeof(Ask);
}

static void request_memory(void) {
    if (next_shmem_request != NULL)
        next_shmem_request();
    RequestAddinShmemSpace(upkeep_bytes());
}

static void start_memory(void) {
    bool found;

    if (next_shmem_startup != NULL)
        next_shmem_startup();
    upkeep = memset(ShmemInitStruct("pg_margin upkeep", upkeep_bytes(), &found), 0, upkeep_bytes());
}

void upkeep_install_hooks(void) {
    BackgroundWorker keeper =
        background_worker("pg_margin keeper", "pg_margin_keeper_main", RESTART_SECONDS);

    if (IsBinaryUpgrade || !IsPostmasterEnvironment)
        return;
    /* Beside logical replication's launcher, it would leave no slot for a visitor or for races. */
    if (max_worker_processes < 3) {
        ereport(LOG, errmsg("pg_margin will save its store only at shutdown, and mirror no pins"),
                errhint("Raise max_worker_processes."));
        return;
    }
    RegisterBackgroundWorker(&keeper);
    next_shmem_request = shmem_request_hook;
    shmem_request_hook = request_memory;
    next_shmem_startup = shmem_startup_hook;
    shmem_startup_hook = start_memory;
}

/* ---- For a connection ---- */

/* An ask that is given up stays, and is served all the same. */
static Ask ask_and_wait(const StoreFilter *released, bool restores) {
    const TimestampTz start = GetCurrentTimestamp();
    Ask ask = {ASK_OPEN, MyDatabaseId, *released, restores};

    if (upkeep == NULL)
        return ask;

    Ask *own = &upkeep->asks[MyProc - ProcGlobal->allProcs];

    lock();
    *own = ask;
    if (upkeep->keeper != NULL)
        SetLatch(upkeep->keeper);
    unlock();
    for (bool is_under_way = false;
         ask.state != ASK_ANSWERED && (is_under_way || !has_passed(start, PATIENCE_MS));) {
        doze(LOOK_MS);
        lock();
        ask = *own;
        is_under_way = restores && OidIsValid(upkeep->visit.dbid);
        unlock();
    }
    return ask;
}

static int explain_failure(const Ask *ask) {
    return ask->state == ASK_OPEN ? errhint("It needs a free slot of max_worker_processes.")
                                  : errhint("See the server's log.");
}

int upkeep_mirror(const StoreFilter *released) {
    if (RecoveryInProgress() || !OidIsValid(mirror_oid()))
        return 0;

    const Ask ask = ask_and_wait(released, false);

    if (ask.result.succeeded)
        return ask.dropped;
    ereport(WARNING, errmsg("the change is in effect but has not been mirrored yet"),
            errdetail("Until it is, standbys and dumps do not have it."), explain_failure(&ask));
    return 0;
}

int upkeep_restore(void) {
    const Ask ask = ask_and_wait(&(StoreFilter){0}, true);

    if (!ask.result.succeeded)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("could not bring this database's mirror up to date"), explain_failure(&ask));
    return ask.result.waiting;
}

/* The commands wait for other processes themselves, but DROP DATABASE ... FORCE would want to end
 * the visitor, which only a superuser may. */
void upkeep_vacate(Oid dbid) {
    const TimestampTz start = GetCurrentTimestamp();

    while (upkeep != NULL) {
        lock();
        upkeep->vacated = dbid;
        upkeep->vacated_at = GetCurrentTimestamp();

        const bool is_there = upkeep->visit.dbid == dbid;

        unlock();
        if (!is_there || has_passed(start, VACATE_MS))
            return;
        doze(LOOK_MS / 10);
    }
}

bool upkeep_awaits_ddl(void) {
    return upkeep != NULL && upkeep->awaits_ddl;
}

void upkeep_note_ddl(void) {
    upkeep->saw_ddl = true;
}

/* ---- For the keeper ---- */

static bool is_vacated(Oid dbid) {
    return upkeep->vacated == dbid && !has_passed(upkeep->vacated_at, KEEP_AWAY_MS);
}

/* In turn, so that one connection's calls cannot keep another's waiting. */
static const Ask *open_ask(void) {
    for (int i = 0; i < MaxBackends; i++) {
        const Ask *ask = &upkeep->asks[(upkeep->next_ask + i) % MaxBackends];

        if (ask->state == ASK_OPEN)
            return ask;
    }
    return NULL;
}

void upkeep_enlist_keeper(bool present) {
    lock();
    upkeep->keeper = present ? MyLatch : NULL;
    unlock();
}

Oid upkeep_asked_for(void) {
    lock();

    const Ask *ask = open_ask();
    const Oid dbid = ask != NULL ? ask->dbid : InvalidOid;

    if (ask != NULL)
        upkeep->next_ask = (int)(ask - upkeep->asks) + 1;
    unlock();
    return dbid;
}

bool upkeep_is_vacated(Oid dbid) {
    lock();

    const bool vacated = is_vacated(dbid);

    unlock();
    return vacated;
}

void upkeep_await_ddl(bool awaits) {
    upkeep->awaits_ddl = awaits;
}

bool upkeep_take_ddl(void) {
    const bool seen = upkeep->saw_ddl;

    if (seen)
        upkeep->saw_ddl = false;
    return seen;
}

BackgroundWorkerHandle *upkeep_begin_visit(Visit visit) {
    BackgroundWorker visitor =
        background_worker("pg_margin visitor", "pg_margin_visitor_main", BGW_NEVER_RESTART);
    BackgroundWorkerHandle *handle = NULL;

    visitor.bgw_notify_pid = MyProcPid;
    lock();
    if (RegisterDynamicBackgroundWorker(&visitor, &handle)) {
        for (Ask *ask = upkeep->asks; ask < upkeep->asks + MaxBackends; ask++) {
            if (ask->state == ASK_OPEN && ask->dbid == visit.dbid) {
                ask->state = ASK_TAKEN;
                visit.restores |= ask->restores;
                visit.is_thorough |= ask->restores;
            }
        }
        upkeep->visit = visit;
        upkeep->visit_began = GetCurrentTimestamp();
        upkeep->result = (VisitResult){0};
    }
    unlock();
    return handle;
}

VisitResult upkeep_end_visit(void) {
    lock();

    const VisitResult result = upkeep->result;

    upkeep->visit = (Visit){0};
    for (int i = 0; i < MaxBackends; i++) {
        if (upkeep->asks[i].state == ASK_TAKEN) {
            upkeep->asks[i].state = ASK_ANSWERED;
            upkeep->asks[i].result = result;
            SetLatch(&ProcGlobal->allProcs[i].procLatch);
        }
    }
    unlock();
    return result;
}

/* ---- For the visitor ---- */

Visit upkeep_enlist_visitor(void) {
    lock();

    const Visit visit = upkeep->visit;

    unlock();
    return visit;
}

bool upkeep_claim_released(const MarginClassKey *key) {
    bool claimed = false;

    lock();
    for (Ask *ask = upkeep->asks; ask < upkeep->asks + MaxBackends && !claimed; ask++) {
        claimed = ask->state == ASK_TAKEN && ask->released.queryid != 0 &&
                  store_filter_matches(&ask->released, key);
        ask->dropped += claimed;
    }
    unlock();
    return claimed;
}

bool upkeep_must_leave(void) {
    lock();

    const bool must = !upkeep->visit.is_thorough &&
                      (is_vacated(MyDatabaseId) ||
                       (open_ask() != NULL && has_passed(upkeep->visit_began, LEAST_STAY_MS)));

    unlock();
    return must;
}

void upkeep_report(const VisitResult *result) {
    lock();
    upkeep->result = *result;
    unlock();
}
