/* All that is done for a run that is ignored: it is timed, so that a long one wakes its statement.
 * Of runs inside one another, only the outermost is. */
#pragma once

#include "shim/base/compat.h"

/* At ExecutorStart. lacks_tag: its planning was ignored too. */
void glance_at(const QueryDesc *desc, uint64 queryid, bool lacks_tag);
bool glance_is_due(const QueryDesc *desc);
void glance_begin(void);
void glance_end(const QueryDesc *desc);
/* ExecutorRun does not return from a cancel or a timeout. */
void glance_after_abort(void);
