#include "shim/store/controls.h"

#include "shim/store/shared.h"

static uint16 *filter_slot(uint64 queryid) {
    return &shared()->control_filter[queryid % FILTER_SLOTS];
}

int controls_find(const MarginClassKey *key) {
    int kind = 0;

    if (*(volatile uint16 *)filter_slot(key->queryid) == 0)
        return 0;
    shared_lock(LOCK_CONTROLS, LW_SHARED);
    for (int i = 0; i < shared()->control_count && kind != MARGIN_CONTROL_EXCLUDE; i++) {
        const MarginControl *control = &shared()->controls[i];

        if (control->queryid == key->queryid && control->dbid == key->dbid &&
            (!OidIsValid(control->userid) || control->userid == key->userid))
            kind = (int)control->kind;
    }
    shared_unlock(LOCK_CONTROLS);
    return kind;
}

bool controls_add(const MarginControl *control, int most_for_role) {
    Shared *state = shared();
    MarginControl *place = NULL;
    int of_role = 0;

    shared_lock(LOCK_CONTROLS, LW_EXCLUSIVE);
    for (int i = 0; i < state->control_count; i++) {
        MarginControl *other = &state->controls[i];

        of_role += other->userid == control->userid;
        if (other->userid == control->userid && other->dbid == control->dbid &&
            other->queryid == control->queryid)
            place = other;
    }
    if (place == NULL && state->control_count < MAX_CONTROLS && of_role < most_for_role) {
        place = &state->controls[state->control_count++];
        (*filter_slot(control->queryid))++;
    }
    if (place != NULL)
        *place = *control;
    shared_unlock(LOCK_CONTROLS);
    return place != NULL;
}

static void remove_control(MarginControl *control) {
    (*filter_slot(control->queryid))--;
    *control = shared()->controls[--shared()->control_count];
}

static bool is_of(const MarginControl *control, Oid dbid, Oid userid) {
    return (!OidIsValid(dbid) || control->dbid == dbid) &&
           (!OidIsValid(userid) || control->userid == userid);
}

int controls_remove(Oid dbid, Oid userid, uint64 queryid) {
    MarginControl *const controls = shared()->controls;
    uint64 made_for = queryid;
    int removed = 0;

    shared_lock(LOCK_CONTROLS, LW_EXCLUSIVE);
    for (int i = 0; i < shared()->control_count; i++)
        if (is_of(&controls[i], dbid, userid) && controls[i].queryid == queryid)
            made_for = controls[i].first_queryid ?: made_for;
    for (int i = shared()->control_count - 1; i >= 0; i--) {
        if (is_of(&controls[i], dbid, userid) && (queryid == 0 || controls[i].queryid == queryid ||
                                                  controls[i].followed_queryid == made_for)) {
            remove_control(&controls[i]);
            removed++;
        }
    }
    shared_unlock(LOCK_CONTROLS);
    return removed;
}

void controls_remove_one(const MarginControl *control) {
    shared_lock(LOCK_CONTROLS, LW_EXCLUSIVE);
    for (int i = shared()->control_count - 1; i >= 0; i--)
        if (memcmp(&shared()->controls[i], control, sizeof *control) == 0)
            remove_control(&shared()->controls[i]);
    shared_unlock(LOCK_CONTROLS);
}

MarginControl *controls_list(int *count) {
    MarginControl *controls = palloc(sizeof shared()->controls);

    shared_lock(LOCK_CONTROLS, LW_SHARED);
    *count = shared()->control_count;
    memcpy(controls, shared()->controls, *count * sizeof *controls);
    shared_unlock(LOCK_CONTROLS);
    return controls;
}
