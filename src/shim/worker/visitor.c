/* The keeper's visitor: in one transaction it makes a database's mirror and the store agree. */
#include "shim/base/compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "common/pg_prng.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "border/mirror.h"
#include "shim/store/events.h"
#include "shim/store/marks.h"
#include "shim/store/persist.h"
#include "shim/store/sweep.h"
#include "shim/store/upkeep.h"
#include "shim/worker/connect.h"
#include "shim/worker/restore.h"
#include "shim/worker/transcribe.h"

extern PGDLLEXPORT void pg_margin_visitor_main(Datum argument);

/* One directive wherever it is found. */
typedef struct Copies {
    uint64 identity;
    Directive *stored;
    MirrorRow *row;
    Mark mirrored;
    Mark seen;
} Copies;

typedef struct Visiting {
    Visit visit;
    VisitResult result;
    Relation mirror;
    HTAB *copies;
    List *waiting;  /* of MirrorRow */
    HTAB *restored; /* the identities that those rows had where they were written */
    bool was_seen;
} Visiting;

static Copies *copies_of(const Visiting *visiting, uint64 identity) {
    bool found;
    Copies *copies = hash_search(visiting->copies, &identity, HASH_ENTER, &found);

    if (!found)
        *copies = (Copies){identity};
    return copies;
}

static List *all_copies(const Visiting *visiting) {
    HASH_SEQ_STATUS scan;
    List *all = NIL;

    hash_seq_init(&scan, visiting->copies);
    for (Copies *copies; (copies = hash_seq_search(&scan)) != NULL;)
        all = lappend(all, copies);
    return all;
}

/* A dump that is restored twice brings each row twice. */
static void add_waiting(Visiting *visiting, MirrorRow *row) {
    const Directive *directive = mirror_directive(row);
    const uint64 identity = directive != NULL ? directive_identity(&directive->key) : 0;
    bool is_repeated = false;

    if (directive != NULL && visiting->result.could_write)
        hash_search(visiting->restored, &identity, HASH_ENTER, &is_repeated);
    if (is_repeated)
        mirror_delete(visiting->mirror, row);
    else
        visiting->waiting = lappend(visiting->waiting, row);
}

static void read_mirror(Visiting *visiting) {
    List *rows = mirror_read(visiting->mirror);
    List *marks = marks_read(RelationGetRelid(visiting->mirror));
    ListCell *cell;

    foreach (cell, rows) {
        MirrorRow *row = lfirst(cell);
        const Mark mark = {mirror_number(row, MIRROR_IDENTITY), mirror_number(row, MIRROR_DIGEST)};

        if (mirror_is_own(row)) {
            copies_of(visiting, mark.identity)->row = row;
            copies_of(visiting, mark.identity)->mirrored = mark;
        } else {
            add_waiting(visiting, row);
        }
    }
    visiting->was_seen = marks != NIL;
    foreach (cell, marks)
        copies_of(visiting, ((Mark *)lfirst(cell))->identity)->seen = *(Mark *)lfirst(cell);
}

static void read_store(const Visiting *visiting) {
    List *directives = directives_list(MyDatabaseId);
    List *all = all_copies(visiting);
    ListCell *cell;

    foreach (cell, all)
        ((Copies *)lfirst(cell))->stored = NULL;
    foreach (cell, directives)
        copies_of(visiting, ((Directive *)lfirst(cell))->mark.identity)->stored = lfirst(cell);
}

/* ---- From the mirror to the store ---- */

static MarginMirrorNews news_of(const Copies *copies) {
    return margin_mirror_news(copies->stored != NULL ? copies->stored->mark.digest : 0,
                              copies->mirrored.digest, copies->seen.digest);
}

/* A row that finds no room stays news on a standby, and waits on a primary. */
static void follow_row(Visiting *visiting, Copies *copies) {
    const Directive *directive = mirror_directive(copies->row);

    if (directive != NULL && directive_apply(directive))
        return;
    ereport(LOG,
            errmsg("pg_margin could not take query id " INT64_FORMAT " from the mirror",
                   (int64)mirror_number(copies->row, MIRROR_QUERYID)),
            directive != NULL ? errdetail("The store is full.")
                              : errdetail("This release cannot read its record."));
    visiting->waiting = lappend(visiting->waiting, copies->row);
    copies->row = NULL;
    copies->mirrored = (Mark){0};
}

static void follow(void *visiting) {
    read_store(visiting);

    List *all = all_copies(visiting);
    bool has_lifted_rejection = false;
    ListCell *cell;

    foreach (cell, all) {
        const Directive *stored = ((Copies *)lfirst(cell))->stored;

        if (news_of(lfirst(cell)) != MARGIN_ROW_REMOVED)
            continue;
        directive_revoke(stored);
        has_lifted_rejection |= stored->control == MARGIN_CONTROL_REJECT;
    }
    if (has_lifted_rejection) /* the saved store may be from before it */
        persist_forgetting();
    foreach (cell, all)
        if (news_of(lfirst(cell)) == MARGIN_ROW_WRITTEN)
            follow_row(visiting, lfirst(cell));
}

/* ---- The rows that wait ---- */

static bool was_released(const MirrorRow *row) {
    const char *role = mirror_text(row, MIRROR_ROLE);

    return upkeep_claim_released(
        &(MarginClassKey){.dbid = MyDatabaseId,
                          .userid = role != NULL ? get_role_oid(role, true) : InvalidOid,
                          .queryid = mirror_number(row, MIRROR_QUERYID)});
}

static void note_wait(Relation mirror, MirrorRow *row, const char *reason) {
    if (strcmp(mirror_text(row, MIRROR_WAITING) ?: "", reason) == 0)
        return;
    mirror_set_text(row, MIRROR_WAITING, reason);
    mirror_write(mirror, row);
    ereport(LOG,
            errmsg("pg_margin has not restored the %s of query id " INT64_FORMAT " in database %u",
                   strcmp(mirror_text(row, MIRROR_KIND) ?: "", "pin") == 0 ? "pin" : "control",
                   (int64)mirror_number(row, MIRROR_QUERYID), MyDatabaseId),
            errhint("Column \"waiting\" of pg_margin_mirror says why."));
}

/* The row becomes the directive's own, since it may be all that has a control's text. */
static bool try_row(const Visiting *visiting, MirrorRow *row) {
    MarginVariantKey key;
    const char *reason = restore_row(row, &key);

    if (reason != NULL) {
        note_wait(visiting->mirror, row, reason);
        return false;
    }

    Copies *copies = copies_of(visiting, directive_identity(&key));

    if (copies->row != NULL) {
        mirror_delete(visiting->mirror, row);
    } else {
        mirror_set(row, MIRROR_DIGEST, NULL);
        mirror_set(row, MIRROR_WAITING, NULL);
        copies->row = row;
    }
    return true;
}

/* It starts anywhere, so that visits which are cut short reach every row in the end. */
static void restore(void *argument) {
    Visiting *visiting = argument;
    VisitResult *result = &visiting->result;
    const int count = list_length(visiting->waiting);
    const int first = (int)pg_prng_uint64_range(&pg_global_prng_state, 0, count);

    for (int i = 0; i < count; i++) {
        MirrorRow *row = list_nth(visiting->waiting, (first + i) % count);

        result->cut_short |= visiting->visit.restores && upkeep_must_leave();
        if (was_released(row)) {
            mirror_delete(visiting->mirror, row);
        } else if (!visiting->visit.restores || result->cut_short || !try_row(visiting, row)) {
            result->waiting++;
            result->hopeful += restore_may_succeed(row);
        }
    }
}

/* ---- From the store to the mirror ---- */

/* A standby's own release or pin gives way only to a new order. */
static void keep_order(const Copies *copies) {
    Mark *mark = &copies->stored->mark;
    const uint64 digest = margin_digest_of_same_order(mark->digest, copies->mirrored.digest);

    if (copies->mirrored.digest != 0 &&
        (digest == copies->mirrored.digest ||
         directive_is_same_pin(copies->stored, mirror_directive(copies->row))))
        mark->digest = digest;
}

static void write_mirror(const Visiting *visiting) {
    read_store(visiting);

    List *all = all_copies(visiting);
    ListCell *cell;

    foreach (cell, all) {
        Copies *copies = lfirst(cell);

        if (copies->stored != NULL)
            keep_order(copies);
        if (copies->stored != NULL && transcribe(visiting->mirror, copies->stored, copies->row,
                                                 visiting->visit.is_thorough)) {
            copies->mirrored = copies->stored->mark;
        } else if (copies->row != NULL) {
            mirror_delete(visiting->mirror, copies->row);
            copies->mirrored = (Mark){0};
        }
    }
}

static bool write_marks(const Visiting *visiting, Oid mirror) {
    List *all = all_copies(visiting);
    List *marks = NIL;
    bool changed = !visiting->was_seen;
    ListCell *cell;

    foreach (cell, all) {
        Copies *copies = lfirst(cell);

        changed |= copies->mirrored.digest != copies->seen.digest;
        if (copies->mirrored.digest != 0)
            marks = lappend(marks, &copies->mirrored);
    }
    return !changed || marks_write(mirror, marks);
}

/* The pin file is written before the commit, which drops the restored rows, and the marks after it:
 * a crash in between leaves work that can be done twice. */
static bool reconcile(Visiting *visiting, Oid mirror) {
    HASHCTL info = {.keysize = sizeof(uint64), .entrysize = sizeof(Copies)};
    const bool writes = visiting->result.could_write;

    visiting->copies = hash_create("pg_margin mirror", 64, &info, HASH_ELEM | HASH_BLOBS);
    visiting->restored = hash_create("pg_margin restored rows", 64, &info, HASH_ELEM | HASH_BLOBS);
    visiting->mirror = table_open(mirror, writes ? RowExclusiveLock : AccessShareLock);
    PushActiveSnapshot(GetTransactionSnapshot());
    if (writes)
        mirror_empty_inbox(visiting->mirror);
    else /* no DROP DATABASE runs here to make room */
        sweep_dropped();
    read_mirror(visiting);
    if (visiting->visit.follows)
        events_run_automatic("it came from the primary, or from recovery", follow, visiting);
    if (writes) {
        events_run_automatic("it was restored with the database", restore, visiting);
        write_mirror(visiting);
    } else {
        visiting->result.waiting = list_length(visiting->waiting);
    }
    PopActiveSnapshot();
    table_close(visiting->mirror, NoLock);
    if (!persist_write_pins(LOG))
        return false;
    CommitTransactionCommand();
    StartTransactionCommand();
    return write_marks(visiting, mirror);
}

/* The extension may be dropped, or made again, while it waits. */
static Oid lock_mirror(void) {
    Oid locked = InvalidOid;

    for (Oid mirror; (mirror = mirror_oid()) != locked; locked = mirror)
        if (OidIsValid(mirror))
            LockRelationOid(mirror, AccessShareLock);
    return locked;
}

/* An error ends the process, and the keeper sends another later. */
void pg_margin_visitor_main(Datum argument) {
    Visiting visiting = {upkeep_enlist_visitor()};

    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    if (!OidIsValid(visiting.visit.dbid))
        return;
    worker_connect(visiting.visit.dbid, "1s");
    visiting.result.could_write = !RecoveryInProgress();
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    pgstat_report_activity(STATE_RUNNING, "mirroring pins and controls");

    const Oid mirror = lock_mirror();

    visiting.result.has_mirror = OidIsValid(mirror);
    visiting.result.succeeded = !OidIsValid(mirror) || reconcile(&visiting, mirror);
    if (visiting.result.succeeded)
        CommitTransactionCommand();
    else
        AbortCurrentTransaction();
    upkeep_report(&visiting.result);
}
