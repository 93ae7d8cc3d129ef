/* The rows of a rescue's last trial, which outlive its rollback to become the answer. */
#pragma once

#include "shim/base/compat.h"

#include "utils/resowner.h"
#include "utils/tuplestore.h"

typedef struct KeptRows {
    uint64 rows_wanted;
    bool are_of_use;
    /* The paused statement's, so that its failure frees the rows. */
    MemoryContext parent_context;
    ResourceOwner parent_owner;
    bool is_in_parts; /* so all rows are wanted, and the winner is run again to give them */
    bool scrolls;

    bool had_workers;
    bool spoke;             /* the trial would have sent a notice */
    Tuplestorestate *store; /* NULL unless the rows can stand for a real run's */
    int64 blocks_before;
    MemoryContext context;
    ResourceOwner owner;
} KeptRows;

/* False if the query may read one of the settings that a trial changes. */
bool kept_rows_can_answer(Query *query);
/* Rows on disk count twice against temp_file_limit, while their destination stores them too.
 * blocks_before is temp_blks_written from before they came. */
bool kept_rows_near_limit(Tuplestorestate *rows, int64 blocks_before);
/* These two are for inside the trial. */
DestReceiver *kept_rows_receiver(KeptRows *keeps);
void kept_rows_seal(KeptRows *keeps);
/* Never fails, and may be called at any time. */
void kept_rows_drop(KeptRows *keeps);
