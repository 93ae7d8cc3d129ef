#include "shim/store/roles.h"

#include "common/hashfn.h"

#include "border/feedback.h"
#include "shim/store/shared.h"

#define PROBES 4

static double worth_of(const RoleSlot *slot) {
    return OidIsValid(slot->dbid) ? slot->role.samples : -1;
}

/* Returns the role's slot with its mutex held. One that it lacks is taken from the neighbour that
 * has learned least, if it may be. */
static RoleSlot *lock_slot(Oid dbid, Oid userid, bool create) {
    uint32 hash = hash_combine(murmurhash32(dbid), murmurhash32(userid));
    RoleSlot *least = NULL;

    for (uint32 i = 0; i < PROBES; i++) {
        RoleSlot *slot = &shared()->roles[(hash + i) % ROLE_SLOTS];

        SpinLockAcquire(&slot->mutex);
        if (slot->dbid == dbid && slot->userid == userid)
            return slot;
        if (least == NULL || worth_of(slot) < worth_of(least))
            least = slot;
        SpinLockRelease(&slot->mutex);
    }
    if (!create)
        return NULL;
    SpinLockAcquire(&least->mutex);
    least->dbid = dbid;
    least->userid = userid;
    least->role = (MarginRole){0};
    return least;
}

MarginRole roles_get(Oid dbid, Oid userid) {
    RoleSlot *slot = lock_slot(dbid, userid, false);
    MarginRole role = {0};

    if (slot != NULL) {
        role = slot->role;
        SpinLockRelease(&slot->mutex);
    }
    return role;
}

void roles_put(Oid dbid, Oid userid, const MarginRole *role) {
    RoleSlot *slot = lock_slot(dbid, userid, true);

    const double balance_ms = slot->role.balance_ms; /* others may have added to it meanwhile */

    slot->role = *role;
    slot->role.balance_ms = balance_ms;
    SpinLockRelease(&slot->mutex);
}

/* A sample lost to a concurrent one does not matter; arithmetic under a spinlock would. */
void roles_learn(Oid dbid, Oid userid, double cost, double ms) {
    MarginRole role = roles_get(dbid, userid);

    margin_role_learn(&role, cost, ms);
    roles_put(dbid, userid, &role);
}

void roles_earn(Oid dbid, Oid userid, double ms) {
    RoleSlot *slot = lock_slot(dbid, userid, true);

    margin_role_earn(&slot->role, ms);
    SpinLockRelease(&slot->mutex);
}

void roles_calibrate(Oid dbid, Oid userid, const MarginFinding *settled) {
    MarginRole role = roles_get(dbid, userid);

    margin_role_calibrate(&role, settled);
    roles_put(dbid, userid, &role);
}

void roles_forget(Oid dbid, Oid userid) {
    for (int i = 0; i < ROLE_SLOTS; i++) {
        RoleSlot *slot = &shared()->roles[i];

        SpinLockAcquire(&slot->mutex);
        if ((!OidIsValid(dbid) || slot->dbid == dbid) &&
            (!OidIsValid(userid) || slot->userid == userid))
            slot->role = (MarginRole){0};
        SpinLockRelease(&slot->mutex);
    }
}
