#pragma once

#include "shim/base/compat.h"

#include "postmaster/bgworker.h"

static inline BackgroundWorker background_worker(const char *name, const char *function,
                                                 int restart_seconds) {
    BackgroundWorker worker = {.bgw_flags =
                                   BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
                               .bgw_start_time = BgWorkerStart_ConsistentState,
                               .bgw_restart_time = restart_seconds,
                               .bgw_library_name = "pg_margin"};

    strlcpy(worker.bgw_name, name, BGW_MAXLEN);
    strlcpy(worker.bgw_type, name, BGW_MAXLEN);
    strlcpy(worker.bgw_function_name, function, BGW_MAXLEN);
    return worker;
}
