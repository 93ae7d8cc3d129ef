#include "shim/worker/connect.h"

#include "postmaster/bgworker.h"

#include "shim/base/scope.h"

/* What is configured for the users' transactions must not end ours, or hold them up. */
void worker_connect(Oid dbid, const char *lock_timeout) {
    const char *const overrides[][2] = {{"default_transaction_isolation", "read committed"},
                                        {"synchronous_commit", "local"},
                                        {"statement_timeout", "0"},
                                        {"transaction_timeout", "0"},
                                        {"lock_timeout", lock_timeout}};

    scope.in_worker = true;
    for (size_t i = 0; i < lengthof(overrides); i++)
        if (GetConfigOption(overrides[i][0], true, false) != NULL)
            SetConfigOption(overrides[i][0], overrides[i][1], PGC_SUSET, PGC_S_OVERRIDE);
    BackgroundWorkerInitializeConnectionByOid(dbid, InvalidOid, 0);
}
