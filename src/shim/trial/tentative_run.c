#include "shim/trial/tentative_run.h"

#include "access/xlog.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "shim/trial/kept_rows.h"
#include "shim/trial/page_edges.h"
#include "shim/trial/parallel_workers.h"
#include "shim/trial/shield.h"
#include "shim/trial/takeover.h"

typedef struct Holder {
    DestReceiver base;
    TentativeRun *tentative;
    QueryDesc *desc;
    DestReceiver *destination;
    void (*run)(void *);
    void *argument;
    Tuplestorestate *rows;
    int64 blocks_before;
    bool may_stream;
    bool has_sent;
} Holder;

void tentative_run_begin(TentativeRun *tentative) {
    tentative->owner = ResourceOwnerCreate(CurrentResourceOwner, "pg_margin run");
    tentative->userid = GetUserId();
}

ResourceOwner tentative_run_enter(TentativeRun *tentative) {
    ResourceOwner caller = CurrentResourceOwner;

    CurrentResourceOwner = tentative->owner ?: caller;
    return caller;
}

/* Returns whether the destination wants more. */
static bool send_held_rows(Holder *holder) {
    DestReceiver *destination = holder->destination;
    TupleTableSlot *slot = MakeSingleTupleTableSlot(holder->desc->tupDesc, &TTSOpsMinimalTuple);
    bool wants_more = true;

    holder->has_sent = true;
    destination->rStartup(destination, CMD_SELECT, holder->desc->tupDesc);
    while (wants_more && tuplestore_gettupleslot(holder->rows, true, false, slot)) {
        CHECK_FOR_INTERRUPTS();
        wants_more = destination->receiveSlot(slot, destination);
    }
    ExecDropSingleTupleTableSlot(slot);
    return wants_more;
}

static bool stores_rows(const DestReceiver *destination) {
    return destination->mydest == DestTuplestore || destination->mydest == DestSQLFunction;
}

static bool receive(TupleTableSlot *slot, DestReceiver *self) {
    Holder *holder = (Holder *)self;

    if (holder->has_sent)
        return holder->destination->receiveSlot(slot, holder->destination);
    if (holder->base.mydest != DestNone)
        tuplestore_puttupleslot(holder->rows, slot);
    if (stores_rows(holder->destination) &&
        kept_rows_near_limit(holder->rows, holder->blocks_before))
        ereport(ERROR, errcode(ERRCODE_GIVES_WAY), errmsg("the rows would be on disk twice"));
    return !holder->may_stream || tuplestore_in_memory(holder->rows) || send_held_rows(holder);
}

static void start(DestReceiver *self, int operation, TupleDesc row) {}

static void do_nothing(DestReceiver *self) {}

static void run_under_owner(void *argument) {
    Holder *holder = argument;
    ResourceOwner owner = holder->tentative->owner;
    ResourceOwner parent = ResourceOwnerGetParent(owner);
    MemoryContext caller = MemoryContextSwitchTo(AllocSetContextCreate(
        holder->desc->estate->es_query_cxt, "pg_margin rows", ALLOCSET_DEFAULT_SIZES));

    ResourceOwnerNewParent(owner, CurrentResourceOwner);
    holder->tentative->owner = NULL;

    ResourceOwner subtransactions = CurrentResourceOwner;

    CurrentResourceOwner = owner;
    holder->rows = tuplestore_begin_heap(false, false, work_mem);
    holder->blocks_before = pgBufferUsage.temp_blks_written;
    MemoryContextSwitchTo(caller);
    parallel_workers_keep_quiet(holder->desc->estate);
    holder->run(holder->argument);
    if (!holder->has_sent) { /* the first read writes the last block, and may fail */
        tuplestore_advance(holder->rows, true);
        tuplestore_rescan(holder->rows);
    }
    CurrentResourceOwner = subtransactions;
    ResourceOwnerNewParent(owner, parent);
    holder->tentative->owner = owner;
}

/* Any other may write, which would give the subtransaction an id. */
static bool only_sends(const DestReceiver *destination) {
    return destination->mydest == DestRemote || destination->mydest == DestRemoteExecute ||
           destination->mydest == DestCopyOut;
}

static void finish_sending(Holder *holder) {
    MemoryContext caller = MemoryContextSwitchTo(holder->desc->estate->es_query_cxt);

    if (!holder->has_sent)
        send_held_rows(holder);
    holder->destination->rShutdown(holder->destination);
    tuplestore_end(holder->rows);
    MemoryContextSwitchTo(caller);
}

ErrorData *tentative_run(TentativeRun *tentative, QueryDesc *desc, void (*run)(void *),
                         void *argument) {
    /* On a standby the run may have to make way for recovery, and then turn out not to. */
    Holder holder = {{receive, start, do_nothing, do_nothing, desc->dest->mydest},
                     tentative,
                     desc,
                     desc->dest,
                     run,
                     argument,
                     .may_stream =
                         tentative->may_stream && only_sends(desc->dest) && !RecoveryInProgress()};

    desc->dest = &holder.base;

    ErrorData *error = shield_attempt(run_under_owner, &holder);

    desc->dest = holder.destination;
    if (error == NULL)
        finish_sending(&holder);
    else if (holder.has_sent)
        ReThrowError(error);
    return error;
}

/* The caller may have kept the description of the rows, and other extensions their timer. */
void tentative_run_restart(const TentativeRun *tentative, QueryDesc *desc, PlannedStmt *stmt,
                           int flags) {
    Oid fetcher;
    int security;
    MemoryContext failed = desc->estate->es_query_cxt;
    MemoryContext caller = MemoryContextSwitchTo(MemoryContextGetParent(failed));

    MemoryContextDeleteChildren(failed);
    if (desc->totaltime != NULL && !INSTR_TIME_IS_ZERO(desc->totaltime->starttime))
        InstrStopNode(desc->totaltime, 0);
    desc->plannedstmt = stmt;
    desc->estate = NULL;
    desc->planstate = NULL;
    desc->already_executed = false;
    /* An abort puts the user back by itself. */
    GetUserIdAndSecContext(&fetcher, &security);
    SetUserIdAndSecContext(tentative->userid, security | SECURITY_LOCAL_USERID_CHANGE);
    takeover_start_unseen(desc, flags);
    SetUserIdAndSecContext(fetcher, security);
    MemoryContextSetParent(failed, desc->estate->es_query_cxt);
    MemoryContextSwitchTo(caller);
}

/* Its locks go to its parent. */
void tentative_run_end(ResourceOwner owner) {
    if (owner == NULL)
        return;
    ResourceOwnerRelease(owner, RESOURCE_RELEASE_BEFORE_LOCKS, true, false);
    ResourceOwnerRelease(owner, RESOURCE_RELEASE_LOCKS, true, false);
    ResourceOwnerRelease(owner, RESOURCE_RELEASE_AFTER_LOCKS, true, false);
    ResourceOwnerDelete(owner);
}
