/*
 * The parallel workers of a run that may come to nothing. An abort would end them with FATAL, and
 * their own errors would be logged too. So they are asked to stop before it, tell an error to their
 * leader alone, and exit as if they had finished.
 */
#pragma once

#include "shim/base/compat.h"

#include "executor/execParallel.h"

void parallel_workers_install_hooks(void);

/* NULL unless it is a Gather or a Gather Merge that has launched some. */
ParallelExecutorInfo *parallel_workers_of(const PlanState *node);
/* Waits for quiet ones to exit. False if one is in a call that cannot be interrupted. */
bool parallel_workers_stop(PlanState *root);

/* After ExecutorStart. All that runs under guard is such a run already. */
void parallel_workers_keep_quiet(EState *estate);

/* After ExecutorStart, for each Gather. A lower max_parallel_workers would count those of other
 * sessions too, and so leave a plan none on a server that is in use. */
void parallel_workers_limit(PlanState *root, int most);

/* After ExecutorStart: page_edges_watch, in the leader and in each worker. */
void parallel_workers_watch_pages(PlanState *root);
