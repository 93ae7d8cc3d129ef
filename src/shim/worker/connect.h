/* How each of our background processes connects. */
#pragma once

#include "shim/base/compat.h"

/* As a superuser. With InvalidOid it can read only the shared catalogs. */
void worker_connect(Oid dbid, const char *lock_timeout);
