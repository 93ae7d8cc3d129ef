/* Whose statements the current role may read, and whose it may run or control. */
#pragma once

#include "shim/base/compat.h"
#include "shim/base/settings.h"

#include "catalog/pg_authid.h"
#include "utils/acl.h"

/* As in pg_stat_statements. */
static inline bool may_read_statements_of(Oid userid) {
    return userid == GetUserId() || has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

/* In the statements that it may read. Tenants can share a role, so having sent one is not enough.
 */
static inline bool may_see_constants(void) {
    return settings.keep_constants == KEEP_EVERYWHERE ||
           (settings.show_constants &&
            pg_parameter_aclcheck("pg_margin.show_constants", GetUserId(), ACL_SET) == ACLCHECK_OK);
}

static inline bool may_act_as(Oid userid) {
    return compat_can_set_role(GetUserId(), userid);
}
