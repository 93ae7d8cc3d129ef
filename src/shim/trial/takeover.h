/* Puts another plan in the place of one that has been given up, inside the same QueryDesc. */
#pragma once

#include "shim/base/compat.h"

#include "utils/tuplestore.h"

typedef struct Takeover Takeover;

/* ExecutorStart, for a statement that other extensions have already seen start, and allowed. */
void takeover_start_unseen(QueryDesc *desc, int flags);

/* From here on desc shows the new plan. rows: its whole result, or NULL to run it. The current
 * memory context must outlast desc's executor. */
Takeover *takeover_start(QueryDesc *desc, PlannedStmt *stmt, Tuplestorestate *rows, bool serial,
                         bool is_in_parts);
TupleTableSlot *takeover_next_row(Takeover *takeover);
/* After that ExecutorRun. If there may be others, desc has the new plan's state from here on. */
void takeover_end_run(Takeover *takeover, QueryDesc *desc);
/* ExecutorEnd goes between these two. It ends the old plan's state, and the new plan's nodes. */
void takeover_end_old_nodes(const Takeover *takeover, QueryDesc *desc);
void takeover_end_new_state(Takeover *takeover);
