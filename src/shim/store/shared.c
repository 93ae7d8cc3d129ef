#include "shim/store/shared.h"

static Shared *state;
static LWLockPadded *locks; /* NULL when the memory is this connection's */
static void (*create_own)(void);

void shared_attach(Shared *place, LWLockPadded *its_locks) {
    state = place;
    locks = its_locks;
}

void shared_create_on_demand(void (*create)(void)) {
    create_own = create;
}

pg_attribute_hot Shared *shared(void) {
    if (unlikely(state == NULL))
        create_own();
    return state;
}

bool shared_by_connections(void) {
    return locks != NULL;
}

/* The postmaster is alone when it loads and saves the store. */
void shared_lock(int lock, LWLockMode mode) {
    shared();
    if (locks != NULL && IsUnderPostmaster)
        LWLockAcquire(&locks[lock].lock, mode);
}

void shared_unlock(int lock) {
    if (locks != NULL && IsUnderPostmaster)
        LWLockRelease(&locks[lock].lock);
}

void shared_note_pin_change(void) {
    pg_atomic_fetch_add_u32(&shared()->pin_changes, 1);
}
