/*
 * We stop work as a cancel does, through QueryCancelPending. To tell the two apart we watch SIGINT,
 * which is how the user's cancel, statement_timeout and lock_timeout all arrive.
 */
#include "shim/trial/interrupts.h"

#include <signal.h>

#include "access/xlog.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/proc.h"

static int depth;
static bool on_standby;
static volatile sig_atomic_t stopped_by_us;
static volatile sig_atomic_t canceled_by_user;
static volatile sig_atomic_t conflict_deferred;
static struct sigaction server_sigint;
static struct sigaction server_sigusr1;

void interrupts_stop_work(void) {
    if (proc_exit_inprogress)
        return;
    stopped_by_us = true;
    QueryCancelPending = true;
    InterruptPending = true;
    SetLatch(MyLatch);
}

bool interrupts_work_is_stopped(void) {
    return stopped_by_us;
}

/* A lock_timeout in work that we have already stopped ends nothing but that work. */
static bool is_late_lock_timeout(void) {
    return stopped_by_us && get_timeout_indicator(LOCK_TIMEOUT, false) &&
           !get_timeout_indicator(STATEMENT_TIMEOUT, false);
}

static void watch_sigint(int signal_number) {
    if (!is_late_lock_timeout())
        canceled_by_user = true;
    if (server_sigint.sa_handler != SIG_IGN && server_sigint.sa_handler != SIG_DFL)
        server_sigint.sa_handler(signal_number);
}

/* Inside a subtransaction a recovery conflict ends the connection, where it would have canceled
 * the statement. So the signal waits until all of ours are gone. */
static void watch_sigusr1(int signal_number) {
    int saved_errno = errno;

    if (!proc_exit_inprogress &&
        (MyProc->recoveryConflictPending || GetStartupBufferPinWaitBufId() >= 0)) {
        conflict_deferred = true;
        interrupts_stop_work();
    } else {
        server_sigusr1.sa_handler(signal_number);
    }
    errno = saved_errno;
}

static void watch_signal(int signal_number, void (*handler)(int), struct sigaction *server) {
    sigaction(signal_number, NULL, server);

    struct sigaction ours = *server;

    ours.sa_handler = handler;
    sigaction(signal_number, &ours, NULL);
}

void interrupts_watch(void) {
    if (depth++ > 0)
        return;
    stopped_by_us = canceled_by_user = conflict_deferred = false;
    on_standby = RecoveryInProgress();
    watch_signal(SIGINT, watch_sigint, &server_sigint);
    if (on_standby)
        watch_signal(SIGUSR1, watch_sigusr1, &server_sigusr1);
}

bool interrupts_unwatch(void) {
    if (--depth == 0 && on_standby)
        sigaction(SIGUSR1, &server_sigusr1, NULL);

    const bool stopped = stopped_by_us;

    if (stopped) {
        stopped_by_us = false;
        QueryCancelPending = false; /* canceled_by_user remembers the user's */
        get_timeout_indicator(LOCK_TIMEOUT, true);
    }
    if (depth == 0)
        sigaction(SIGINT, &server_sigint, NULL);
    return stopped;
}

bool interrupts_is_cancel(const ErrorData *error) {
    return error != NULL && (error->sqlerrcode == ERRCODE_QUERY_CANCELED ||
                             error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE);
}

void interrupts_pass_on(ErrorData *error) {
    if (conflict_deferred && depth > 0)
        interrupts_stop_work();
    else if (conflict_deferred)
        raise(SIGUSR1);
    if (canceled_by_user) {
        /* The error caught is the user's unless their timeout has yet to be reported. */
        if (interrupts_is_cancel(error) && !get_timeout_indicator(STATEMENT_TIMEOUT, false)) {
            QueryCancelPending = false;
            ReThrowError(error);
        }
        QueryCancelPending = true;
        InterruptPending = true;
    }
    CHECK_FOR_INTERRUPTS();
}
