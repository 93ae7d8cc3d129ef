/*
 * What connections, the keeper and its visitor tell each other.
 *
 * The keeper saves the store, and is in no database. To bring a database's mirror and the store
 * into agreement it sends a visitor there, one at a time, which leaves as soon as it has.
 */
#pragma once

#include "shim/store/store.h"

#include "postmaster/bgworker.h"

typedef struct Visit {
    Oid dbid;
    bool follows;     /* recovery may have changed the mirror since the last visit */
    bool restores;    /* the rows that wait are tried */
    bool is_thorough; /* otherwise it leaves some of them for later if anyone waits for it */
} Visit;

typedef struct VisitResult {
    bool succeeded;
    bool has_mirror;
    bool could_write; /* recovery was over */
    bool cut_short;
    int waiting;
    int hopeful; /* of those that wait, the ones that another try may restore */
} VisitResult;

/* In the postmaster. */
void upkeep_install_hooks(void);

/* ---- For a connection, with no lock held ---- */

/* Waits a while for this database's mirror, and warns if that was in vain. Rows that wait and match
 * released, unless that is all zero, are dropped: returns how many. */
int upkeep_mirror(const StoreFilter *released);
/* Waits until every row that waits has been tried, and returns how many still do. */
int upkeep_restore(void);
/* Sends the visitor out of a database, and keeps it away for a moment. */
void upkeep_vacate(Oid dbid);
bool upkeep_awaits_ddl(void);
void upkeep_note_ddl(void);

/* ---- For the keeper ---- */

void upkeep_enlist_keeper(bool present);
/* The database of a connection that waits, or InvalidOid. */
Oid upkeep_asked_for(void);
bool upkeep_is_vacated(Oid dbid);
void upkeep_await_ddl(bool awaits);
/* Whether there has been any since the last call, while it was awaited. */
bool upkeep_take_ddl(void);
/* Starts the visitor, on behalf of all who wait for that database. NULL if there is no slot. */
BackgroundWorkerHandle *upkeep_begin_visit(Visit visit);
/* Once the visitor has gone. Answers those who wait. */
VisitResult upkeep_end_visit(void);

/* ---- For the visitor ---- */

Visit upkeep_enlist_visitor(void);
/* Whether a connection has released this row, which waits. */
bool upkeep_claim_released(const MarginClassKey *key);
bool upkeep_must_leave(void);
void upkeep_report(const VisitResult *result);
