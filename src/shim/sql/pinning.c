#include "shim/sql/pinning.h"

#include "shim/base/privileges.h"
#include "shim/base/settings.h"
#include "shim/store/controls.h"
#include "shim/store/persist.h"

StoreFilter pinning_target(uint64 queryid, Oid userid) {
    const StoreFilter target = {OidIsValid(userid) || superuser() ? userid : GetUserId(),
                                MyDatabaseId, queryid};

    if (OidIsValid(target.userid) && !may_act_as(target.userid))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied to control the statements of role \"%s\"",
                       GetUserNameFromId(target.userid, false)),
                errdetail("Only roles that can SET ROLE to it may do so."));
    return target;
}

void pinning_require_no_control(const MarginClassKey *key) {
    if (controls_find(key) != 0)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot pin a plan for this statement, because it is rejected or excluded"),
                errhint("Call pg_margin_release() first."));
}

void pinning_refuse_unknown(uint64 queryid) {
    ereport(
        ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
        errmsg("query id " INT64_FORMAT " is not known in this database", (int64)queryid),
        errdetail("Neither pg_margin nor pg_stat_statements has it for a role that you speak for."),
        errhint("Take it from pg_margin_decisions, or create the extension pg_stat_statements "
                "here and run the statement."));
}

void pinning_publish(List *pins) {
    pins_put(pins, superuser());
    persist_pins();
    if (pins != NIL && settings.mode != MARGIN_RESOLVE)
        ereport(NOTICE, errmsg("a pin acts only where pg_margin.mode is resolve"),
                errdetail("It is not in this session."));
}
