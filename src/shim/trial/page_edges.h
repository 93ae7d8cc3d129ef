/* A rival returns the default plan's page only if no tie crosses an edge of it. So each Limit that
 * planner/page.h has given keys looks one row past its edges. */
#pragma once

#include "shim/base/compat.h"

/* The run ends with this error, which the user never sees. */
#define ERRCODE_GIVES_WAY MAKE_SQLSTATE('M', 'V', '0', '0', '9')

/* After ExecutorStart, for as long as the executor lasts. */
void page_edges_watch(PlanState *root);
