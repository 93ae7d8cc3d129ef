#include "shim/base/permissions.h"

bool permissions_check(PlannedStmt *stmt, bool raise) {
    ExecutorCheckPerms_hook_type hook = ExecutorCheckPerms_hook;
    bool permitted;

    ExecutorCheckPerms_hook = NULL;
    PG_TRY();
    { permitted = compat_check_permissions(stmt, raise); }
    PG_FINALLY();
    { ExecutorCheckPerms_hook = hook; }
    PG_END_TRY();
    return permitted;
}
