/* How each of our background processes connects. */
#pragma once

#include "shim/base/compat.h"

void worker_keep_routine_out_of_log(void);
/* As a superuser. With InvalidOid it can read only the shared catalogs. */
void worker_connect(Oid dbid, const char *lock_timeout);
