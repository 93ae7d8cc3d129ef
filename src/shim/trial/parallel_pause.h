/*
 * Pausing the leader of a parallel plan, whose workers go on meanwhile. Before 17 no subtransaction
 * can begin in parallel mode, so the leader leaves it for the pause. That is sound as a pause
 * changes nothing that its workers have a copy of: it writes no row, and undoes its settings.
 */
#pragma once

#include "shim/base/compat.h"

void parallel_pause_install_hooks(void);

/* Both do nothing outside parallel mode. The second must follow also after an error. */
void parallel_pause_begin(PlanState *root);
void parallel_pause_end(void);

/* For a plan that is given up, in mid-run. Its workers must be quiet ones. */
void parallel_pause_abandon(PlanState *root);
