#include "shim/base/scope.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "commands/extension.h"
#include "utils/inval.h"
#include "utils/syscache.h"

Scope scope;

static bool extension_known;
static bool extension_exists;

/* CREATE and DROP EXTENSION add and remove functions, and pg_extension has no cache before 18. */
static void forget_extension(Datum argument, int cache, uint32 hash) {
    extension_known = false;
}

bool scope_extension_exists(void) {
    static bool registered;

    if (unlikely(!extension_known)) {
        if (!registered)
            CacheRegisterSyscacheCallback(PROCOID, forget_extension, 0);
        registered = true;
        extension_exists = OidIsValid(get_extension_oid("pg_margin", true));
        extension_known = true;
    }
    return extension_exists;
}

bool scope_is_internal(void) {
    return scope.command == COMMAND_MAINTENANCE || creating_extension || IsBinaryUpgrade ||
           (InSecurityRestrictedOperation() && scope.command != COMMAND_REFRESH) ||
           IsInParallelMode() || IsParallelWorker() || !INTERRUPTS_CAN_BE_PROCESSED() ||
           (application_name != NULL && strcmp(application_name, "pg_dump") == 0);
}
