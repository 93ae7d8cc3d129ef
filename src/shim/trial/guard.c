#include "shim/trial/guard.h"

/* libpq.h would want these libraries' headers for struct Port, which we never touch. */
#undef ENABLE_GSS
#undef USE_OPENSSL

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "commands/proclang.h"
#include "libpq/libpq.h"
#include "pgstat.h"

#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "utils/fmgroids.h"
#include "utils/pg_rusage.h"
#include "utils/resowner.h"
#include "utils/syscache.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "shim/base/clock.h"
#include "shim/base/plan_cache.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/trial/cursors.h"
#include "shim/trial/interrupts.h"
#include "shim/trial/subtransaction.h"

/* The timer goes on firing, for work that waited for a CPU or lost a cancel. */
#define REFIRE_MS 2
/* Of its limit, for work that waited for a CPU to be stopped. */
#define ENOUGH 0.98

double guard_total_ms;

static TimeoutId timer;
static pid_t timer_owner; /* a new process has no timeouts registered */
static const PQcommMethods *server_comm;
static PQcommMethods silent_comm;
static object_access_hook_type next_object_access;

static struct {
    double limit_ms;
    double deadline_ms;
    double start_ms;
    struct rusage start;
    double buffers;
    double reads;
    double asleep_ms;
    bool stopped;
    MarginTrial trial;
} meter;

/* ---- Silence ---- */

/* client_min_messages does not hold back INFO. */
static int put_unless_notice(char type, const char *message, size_t length) {
    return type == 'N' ? 0 : server_comm->putmessage(type, message, length);
}

static void set_if_defined(const char *name, const char *value) {
    if (GetConfigOption(name, true, false) != NULL)
        set_config_option(name, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void guard_hide_from_statistics(void) {
    set_if_defined("pg_stat_statements.track", "none");
    /* With -1 it would forget that it has sampled the user's statement. */
    set_if_defined("auto_explain.log_min_duration", "2147483647");
    set_if_defined("auto_explain.log_analyze", "off");
}

/* ---- Effects that no rollback undoes ---- */

static bool leaves_no_trace(Oid function) {
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

    if (!HeapTupleIsValid(tuple))
        return false;

    Form_pg_proc proc = (Form_pg_proc)GETSTRUCT(tuple);
    /* What SQL and PL/pgSQL functions call comes by here in its turn. */
    bool opaque =
        proc->prolang != SQLlanguageId && proc->prolang != get_language_oid("plpgsql", true);
    bool harmless = proc->provolatile != PROVOLATILE_VOLATILE || !opaque ||
                    function == F_PG_SLEEP || function == F_CLOCK_TIMESTAMP ||
                    function == F_TIMEOFDAY || function == F_GEN_RANDOM_UUID;

    ReleaseSysCache(tuple);
    return harmless;
}

/* A STABLE function can reach an advisory lock, a temporary sequence or dblink. */
static void vet_function(ObjectAccessType access, Oid class_id, Oid object, int sub_id, void *arg) {
    if (next_object_access != NULL)
        next_object_access(access, class_id, object, sub_id, arg);
    if (scope.guarded && access == OAT_FUNCTION_EXECUTE && !leaves_no_trace(object))
        ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
                errmsg("cannot call a volatile function in a trial"));
}

/* A function that catches our cancel gets it again before it can go on. */
static void cancel_again(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
                         void *argument) {
    if (event == SUBXACT_EVENT_ABORT_SUB && scope.guarded && interrupts_work_is_stopped() &&
        !meter.stopped)
        interrupts_stop_work();
}

void guard_install_hooks(void) {
    RegisterSubXactCallback(cancel_again, NULL);
    next_object_access = object_access_hook;
    object_access_hook = vet_function;
}

/* ---- Time ---- */

static double cpu_ms(const struct rusage *usage) {
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1e3 +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e3;
}

/* If the work never chose to wait, the rest of the time went to other processes. */
static double worked_ms(void) {
    double elapsed_ms = clock_ms() - meter.start_ms;
    struct rusage now;

    getrusage(RUSAGE_SELF, &now);

    double used_ms = cpu_ms(&now) - cpu_ms(&meter.start);

    return now.ru_nvcsw == meter.start.ru_nvcsw && used_ms > 0 ? Min(elapsed_ms, used_ms)
                                                               : elapsed_ms;
}

static double paged_ms(void) {
    return (buffers_touched() - meter.buffers + 2) * settings.debug_page_time + meter.asleep_ms;
}

static void on_timer(void) {
    if (proc_exit_inprogress) /* a FATAL error leaves the timer running, and MyProc goes */
        return;
    if (settings.debug_page_time > 0) {
        uint32 waits_for = MyProc->wait_event_info & 0xFF000000;

        meter.asleep_ms +=
            waits_for == PG_WAIT_TIMEOUT || waits_for == PG_WAIT_LOCK ? REFIRE_MS : 0;
        if (paged_ms() > meter.limit_ms)
            interrupts_stop_work();
    } else if (clock_ms() + REFIRE_MS - meter.start_ms >= meter.deadline_ms ||
               worked_ms() >= ENOUGH * meter.limit_ms)
        interrupts_stop_work();
}

static void start_clock(const Guarded *guarded) {
    if (timer_owner != MyProcPid) {
        timer = RegisterTimeout(USER_TIMEOUT, on_timer);
        timer_owner = MyProcPid;
    }
    meter.limit_ms = guarded->limit_ms;
    meter.deadline_ms = guarded->deadline_ms;
    meter.buffers = buffers_touched();
    meter.reads = buffers_read();
    getrusage(RUSAGE_SELF, &meter.start);
    meter.start_ms = clock_ms();
    meter.stopped = false;
    meter.asleep_ms = 0;
    enable_timeout_every(
        timer,
        GetCurrentTimestamp() +
            (int64)((settings.debug_page_time > 0 ? REFIRE_MS : guarded->limit_ms) * 1000),
        REFIRE_MS);
}

void guard_stop_clock(void) {
    if (meter.stopped)
        return;
    meter.stopped = true;
    meter.trial.ms = settings.debug_page_time > 0 ? paged_ms() : worked_ms();
    disable_timeout(timer, false);
    meter.trial.buffers = buffers_touched() - meter.buffers;
    meter.trial.reads = buffers_read() - meter.reads;
}

/* ---- The run ---- */

static ErrorData *attempt(const Guarded *guarded) {
    const Subtransaction subtransaction = subtransaction_begin();
    ErrorData *volatile error = NULL;

    PG_TRY();
    {
        XactReadOnly = true;
        guard_hide_from_statistics();
        set_if_defined("log_min_messages", "fatal");
        start_clock(guarded);
        guarded->work(guarded->argument);
        guard_stop_clock();
    }
    PG_CATCH();
    {
        guard_stop_clock();
        error = subtransaction_catch(&subtransaction);
        if (guarded->salvage != NULL)
            guarded->salvage(guarded->argument);
    }
    PG_END_TRY();
    subtransaction_roll_back(&subtransaction);
    return error;
}

bool guard_is_interruption(int sqlstate) {
    int category = ERRCODE_TO_CATEGORY(sqlstate);

    return category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_TRANSACTION_ROLLBACK ||
           sqlstate == ERRCODE_LOCK_NOT_AVAILABLE;
}

MarginTrial guard_run(const Guarded *guarded) {
    volatile bool stopped_by_us = false;
    const BufferUsage users_buffers = pgBufferUsage;
    const double start_ms = clock_ms();
    ErrorData *volatile error = NULL;

    if (scope.guarded)
        elog(ERROR, "pg_margin cannot run a trial inside another");
    plan_cache_drop_volatile();

    List *cursors = cursors_freeze();

    meter.trial = (MarginTrial){0};
    meter.stopped = true;
    interrupts_watch();
    server_comm = PqCommMethods;
    silent_comm = *server_comm;
    silent_comm.putmessage = put_unless_notice;
    PqCommMethods = &silent_comm;
    scope.guarded = true;
    PG_TRY();
    {
        CHECK_FOR_INTERRUPTS(); /* any that came before we watched */
        error = attempt(guarded);
    }
    PG_FINALLY();
    {
        scope.guarded = false;
        cursors_thaw(cursors);
        PqCommMethods = server_comm;
        stopped_by_us = interrupts_unwatch();
        pgBufferUsage = users_buffers;
        guard_total_ms += clock_ms() - start_ms;
    }
    PG_END_TRY();
    plan_cache_drop_unwatched();
    interrupts_pass_on(error);

    if (error != NULL && !(stopped_by_us && interrupts_is_cancel(error)))
        meter.trial.ending = MARGIN_FAILED;
    else if (stopped_by_us) /* also if a function caught the cancel */
        meter.trial.ending = MARGIN_CUT_OFF;
    if (error != NULL && guarded->error != NULL)
        *guarded->error = pstrdup(error->message);
    if (error != NULL)
        FreeErrorData(error);
    meter.trial.elapsed_ms = clock_ms() - start_ms;
    if (settings.debug_page_time > 0) {
        if (meter.trial.ms > meter.limit_ms)
            meter.trial = (MarginTrial){MARGIN_CUT_OFF, meter.limit_ms,
                                        .buffers = meter.limit_ms / settings.debug_page_time};
        meter.trial.elapsed_ms = meter.trial.ms;
    }
    return meter.trial;
}
