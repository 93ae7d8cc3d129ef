#include "shim/base/citus.h"

#include "utils/lsyscache.h"

/* Shard ids begin at 102008. */
#define SHARD_ID_DIGITS 6

/* It can only be loaded when the server starts. */
static bool is_loaded(void) {
    static int loaded = -1;

    if (unlikely(loaded < 0))
        loaded = GetConfigOption("citus.version", true, false) != NULL;
    return loaded;
}

Oid citus_distributed_relation(Oid relid) {
    char *name = is_loaded() ? get_rel_name(relid) : NULL;
    char *suffix = name != NULL ? strrchr(name, '_') : NULL;

    if (suffix == NULL || strlen(suffix + 1) < SHARD_ID_DIGITS ||
        suffix[1 + strspn(suffix + 1, "0123456789")] != '\0')
        return relid;
    *suffix = '\0';
    return get_relname_relid(name, get_rel_namespace(relid)) ?: relid;
}
