/* The part of a plan that only reads, which is all that a trial runs. It is cut from the plan
 * itself: the statement rewritten as a SELECT would get other plans and other policies. */
#pragma once

#include "shim/base/compat.h"

typedef struct ReadingPart {
    PlannedStmt *stmt; /* never the original, so its own fields may be changed */
    bool is_whole;     /* nothing was left out, so its rows are the statement's */
    Bitmapset *writing_subplans;
    List *lock_stand_ins;
} ReadingPart;

/* Raises an error unless the role may run all of the statement. */
ReadingPart reading_part_of(const PlannedStmt *stmt, bool is_volatile);
/* After ExecutorStart: ExecutorFinish will run what fed a data-modifying CTE to its end. */
void reading_part_started(const ReadingPart *part, EState *estate);
/* After the run, for EXPLAIN: the nodes that stood in for LockRows take its name. */
void reading_part_name_locks(const ReadingPart *part);
