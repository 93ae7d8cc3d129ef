#include "shim/store/queue.h"
#include "shim/base/background.h"

#include <math.h>
#include <signal.h>

#include "storage/procarray.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "border/worker.h"

#define MAX_JOBS_OF_ROLE (MAX_JOBS / 4)
#define MAX_ATTEMPTS 5
/* A worker that has not enlisted by then could not be forked. */
#define LAUNCH_MS 10000
#define MAKE_WAY_MS 1000

static void wait_a_moment(void) {
    pgstat_report_wait_start(PG_WAIT_EXTENSION);
    pg_usleep(1000);
    pgstat_report_wait_end();
    CHECK_FOR_INTERRUPTS();
}

static Queue *lock_queue(void) {
    shared_lock(LOCK_QUEUE, LW_EXCLUSIVE);
    return &shared()->queue;
}

/* With the queue locked. */
static bool have_worker(Queue *queue) {
    BackgroundWorker worker =
        background_worker("pg_margin worker", "pg_margin_worker_main", BGW_NEVER_RESTART);
    TimestampTz now = GetCurrentTimestamp();

    if (queue->worker_pid != 0 || (queue->launched_at != 0 &&
                                   !TimestampDifferenceExceeds(queue->launched_at, now, LAUNCH_MS)))
        return true;
    worker.bgw_main_arg = UInt32GetDatum((uint32)++queue->generation);
    queue->launched_at = RegisterDynamicBackgroundWorker(&worker, NULL) ? now : 0;
    return queue->launched_at != 0;
}

static bool is_same_job(const Job *one, const Job *other) {
    return memcmp(&one->key, &other->key, sizeof one->key) == 0 &&
           (one->kind == JOB_TIME_DEFAULT) == (other->kind == JOB_TIME_DEFAULT);
}

bool queue_push(const Job *job) {
    Queue *queue = lock_queue();
    int of_role = 0;
    bool waiting = false;

    for (int i = 0; i < queue->length; i++) {
        Job *other = &queue->jobs[i];

        of_role += other->key.class_.caller == job->key.class_.caller;
        if (!is_same_job(other, job))
            continue;
        waiting = true;
        other->is_paid_for |= job->is_paid_for;
        if (job->attempts == 0) /* its sample is now this session's */
            other->session = job->session;
    }

    bool taken =
        (waiting || (queue->length < MAX_JOBS && of_role < MAX_JOBS_OF_ROLE)) && have_worker(queue);

    if (taken && !waiting)
        queue->jobs[queue->length++] = *job;
    shared_unlock(LOCK_QUEUE);
    return taken;
}

static Job remove_job(Queue *queue, int at) {
    Job job = queue->jobs[at];

    memmove(&queue->jobs[at], &queue->jobs[at + 1], (--queue->length - at) * sizeof job);
    return job;
}

void queue_vacate(Oid dbid) {
    Job *dropped = palloc(MAX_JOBS * sizeof *dropped);
    Queue *queue = lock_queue();
    int count = 0;

    for (int i = queue->length - 1; i >= 0; i--)
        if (queue->jobs[i].key.class_.dbid == dbid)
            dropped[count++] = remove_job(queue, i);

    const pid_t worker = queue->worker_dbid == dbid ? queue->worker_pid : 0;

    if (worker != 0)
        kill(worker, SIGTERM);
    shared_unlock(LOCK_QUEUE);
    while (count > 0)
        queue_drop(&dropped[--count], MARGIN_NO_OBSTACLE);
    for (int ms = 0; ms < MAKE_WAY_MS && worker != 0 && BackendPidGetProc(worker) != NULL; ms++)
        wait_a_moment();
}

void queue_interrupt(void) {
    const volatile Queue *queue = lock_queue();
    const bool is_here = queue->holds_locks && queue->worker_dbid == MyDatabaseId;

    if (is_here)
        kill(queue->worker_pid, SIGINT);
    shared_unlock(LOCK_QUEUE);
    for (int ms = 0; ms < MAKE_WAY_MS && is_here && queue->holds_locks; ms++)
        wait_a_moment();
}

/* The job under way counts, so that 0 means that the worker has caught up. */
int queue_length(void) {
    Queue *queue = lock_queue();
    int length = queue->length + (queue->worker_pid != 0);

    shared_unlock(LOCK_QUEUE);
    return length;
}

void queue_await_worker(void) {
    const volatile Queue *queue = &shared()->queue;
    const uint32 retries = queue->retries;

    for (int ms = 0; ms < LAUNCH_MS && queue->retries == retries && queue_length() > 0; ms++)
        wait_a_moment();
}

bool queue_enlist(int64 generation) {
    Queue *queue = lock_queue();
    bool wanted = (uint32)queue->generation == generation;

    if (wanted)
        queue->worker_pid = MyProcPid;
    shared_unlock(LOCK_QUEUE);
    return wanted;
}

static double promise_of(const MarginVariantKey *key) {
    Locked locked;

    if (!store_lock(key, STORE_EXISTING, &locked))
        return 0;

    const double promise = margin_promise_of(&locked.class_->class_);

    store_unlock(&locked);
    return promise;
}

/* By what its class has run until now, which no other lock may be held to read. */
Job queue_most_promising(void) {
    Job jobs[MAX_JOBS];
    Job best = {0};
    double most = -1;
    const Queue *queue = lock_queue();
    const int count = queue->length;

    memcpy(jobs, queue->jobs, count * sizeof *jobs);
    shared_unlock(LOCK_QUEUE);
    for (int i = 0; i < count; i++) {
        const double promise = jobs[i].is_paid_for ? INFINITY : promise_of(&jobs[i].key);

        best = promise > most ? jobs[i] : best;
        most = Max(most, promise);
    }
    return best;
}

bool queue_take(Oid dbid, Job *job) {
    const Job promising = queue_most_promising();
    Queue *queue = lock_queue();
    int best = 0;

    for (int i = 1; i < queue->length; i++)
        best = is_same_job(&queue->jobs[i], &promising) ? i : best;

    const bool taken =
        queue->length > 0 && (!OidIsValid(dbid) || queue->jobs[best].key.class_.dbid == dbid);

    if (taken) {
        *job = remove_job(queue, best);
        queue->worker_dbid = job->key.class_.dbid;
        queue->holds_locks = true;
    }
    shared_unlock(LOCK_QUEUE);
    return taken;
}

void queue_note_unlocked(void) {
    lock_queue()->holds_locks = false;
    shared_unlock(LOCK_QUEUE);
}

void queue_retry(const Job *job) {
    Job again = *job;

    lock_queue()->retries++;
    shared_unlock(LOCK_QUEUE);

    if (++again.attempts == MAX_ATTEMPTS || !queue_push(&again))
        queue_drop(job, MARGIN_NO_OBSTACLE);
}

void queue_rest_for(double ms) {
    Queue *queue = lock_queue();

    queue->rests_until = GetCurrentTimestamp() + (int64)(ms * 1000);
    shared_unlock(LOCK_QUEUE);
}

bool queue_is_resting(void) {
    const Queue *queue = lock_queue();
    bool rests = queue->length > 0 && queue->rests_until > GetCurrentTimestamp();

    for (int i = 0; i < queue->length; i++)
        rests &= !queue->jobs[i].is_paid_for;

    shared_unlock(LOCK_QUEUE);
    return rests;
}

void queue_drop(const Job *job, MarginObstacle lasting) {
    Locked locked;

    if (job->kind == JOB_TIME_DEFAULT || !store_lock(&job->key, STORE_EXISTING, &locked))
        return;
    locked.class_->class_.queued_at = 0;
    if (locked.variant != NULL) { /* else it could not be repeated for having been evicted */
        locked.class_->class_.stays_in_session |= lasting != MARGIN_NO_OBSTACLE;
        locked.variant->variant.queued_at = 0;
        locked.variant->variant.offline_obstacle = lasting;
    }
    store_unlock(&locked);
}

void queue_find_worker(void) {
    Queue *queue = lock_queue();

    if (queue->length > 0)
        have_worker(queue);
    shared_unlock(LOCK_QUEUE);
}

void queue_resign(void) {
    Queue *queue = lock_queue();

    queue->worker_pid = 0;
    queue->worker_dbid = InvalidOid;
    queue->holds_locks = false;
    queue->launched_at = 0;
    shared_unlock(LOCK_QUEUE);
    queue_find_worker();
}
