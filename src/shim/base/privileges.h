/* Whose statements the current role may read, and whose it may run or control. */
#pragma once

#include "shim/base/compat.h"

#include "catalog/pg_authid.h"
#include "utils/acl.h"

/* As in pg_stat_statements. */
static inline bool may_read_statements_of(Oid userid) {
    return userid == GetUserId() || has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

static inline bool may_act_as(Oid userid) {
    return compat_can_set_role(GetUserId(), userid);
}
