/* Races that wait for the background worker. One worker at a time serves the server. */
#pragma once

#include "shim/store/store.h"

/* False if there is no worker or no place. */
bool queue_push(const Job *job);
/* Drops a database's jobs, and waits a moment for the worker to leave it. */
void queue_vacate(Oid dbid);
/* Has the worker put back its job in this database, and waits a moment for its locks to go. */
void queue_interrupt(void);
int queue_length(void);
/* For jobs that have none, as there was no free slot when the last one left. */
void queue_find_worker(void);

/* Returns once the worker has caught up, or has had to put a job back. */
void queue_await_worker(void);

/* For the worker. queue_enlist is false if another has taken its place. */
bool queue_enlist(int64 generation);
Job queue_most_promising(void);
/* The job with the most to gain, if it is in this database. InvalidOid takes any. */
bool queue_take(Oid dbid, Job *job);
void queue_note_unlocked(void);
void queue_retry(const Job *job);
void queue_rest_for(double ms);
/* Whether jobs wait for the last one's rest to be over. */
bool queue_is_resting(void);
/* Ends a job, so that its class may have another. A lasting obstacle keeps it from being queued
 * again. */
void queue_drop(const Job *job, MarginObstacle lasting);
void queue_resign(void);
