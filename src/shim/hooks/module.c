/* Loading the library. */
#include "shim/hooks/module.h"

#include "access/xact.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/plancache.h"
#include "utils/varlena.h"

#include "shim/base/catalog_changes.h"
#include "shim/base/plan_cache.h"
#include "shim/base/settings.h"
#include "shim/driver/analyzed.h"
#include "shim/hooks/explain.h"
#include "shim/hooks/hooks.h"
#include "shim/store/memory.h"
#include "shim/store/persist.h"
#include "shim/store/shared.h"
#include "shim/store/upkeep.h"
#include "shim/trial/guard.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

static bool preloaded_by_session;

void _PG_init(void) {
    plan_cache_install_hooks();
    catalog_changes_install_hooks();
    memory_keep_in_connection();
    settings_define();
    if (process_shared_preload_libraries_in_progress) {
        persist_install_hooks();
        upkeep_install_hooks();
    } else if (IsTransactionState() && debug_query_string != NULL) {
        ResetPlanCache(); /* plans cached so far carry no tag */
    } else {
        preloaded_by_session = true;
    }
    analyzed_install_hooks();
    guard_install_hooks();
    parser_install_hooks();
    planner_install_hooks();
    executor_install_hooks();
    utility_install_hooks();
    explain_install_hooks();
}

const char *module_loaded_by(void) {
    return shared_by_connections() ? "shared_preload_libraries"
           : preloaded_by_session  ? "session_preload_libraries"
                                   : "this connection";
}

/* ALTER SYSTEM replaces the list, so the command repeats what is in it. */
static char *preload_command(void) {
    char *setting = pstrdup(shared_preload_libraries_string);
    List *libraries = NIL;
    StringInfoData command;
    ListCell *cell;

    initStringInfo(&command);
    appendStringInfoString(&command, "ALTER SYSTEM SET shared_preload_libraries = ");
    if (superuser() && SplitDirectoriesString(setting, ',', &libraries))
        foreach (cell, libraries)
            appendStringInfo(&command, "%s, ", quote_literal_cstr(lfirst(cell)));
    appendStringInfoString(&command, "'pg_margin';");
    return command.data;
}

SQL_FUNCTION(pg_margin_warn_unless_preloaded) {
    CacheInvalidateRelcacheAll(); /* drops the plans that were cached without us */
    if (!shared_by_connections() && !preloaded_by_session && !IsBinaryUpgrade)
        ereport(WARNING, errmsg("pg_margin is active in this connection only"),
                errdetail("The library is not preloaded, so other connections will not check "
                          "their plans."),
                errhint("Run this, then restart the server: %s", preload_command()));
    PG_RETURN_VOID();
}
