/* No rollback moves a cursor back or opens it again, and a STABLE function may fetch from one. */
#pragma once

#include "shim/base/compat.h"

/* Makes any use of the open cursors an error, which leaves them as they are. */
List *cursors_freeze(void);
void cursors_thaw(List *frozen);
/* Whether one that this subtransaction opened is still open. */
bool cursors_were_opened(void);
/* Whether this may be such an error. */
bool cursors_is_refusal(int sqlstate);
