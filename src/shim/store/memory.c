#include "shim/store/memory.h"

#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/memutils.h"

#include "shim/base/settings.h"
#include "shim/store/counters.h"
#include "shim/store/events.h"
#include "shim/store/table.h"

#define LOCK_COUNT (LOCK_CLASS + CLASS_LOCKS)
#define TRANCHE_NAME "pg_margin"
#define FEWEST_EVENTS 100

static void (*after_start)(void);
static shmem_request_hook_type next_shmem_request;
static shmem_startup_hook_type next_shmem_startup;

static Size text_bytes(void) {
    return (Size)settings.text_memory * 1024;
}

/* Half is for commands, which is room for a freeze of all the pins that there can be. */
static int history_capacity(void) {
    return Max(settings.max_classes, FEWEST_EVENTS);
}

static Size state_bytes(void) {
    return sizeof(Shared) + history_capacity() * (sizeof(Event) + sizeof(MarginTenant));
}

static void create_state(Shared *place, void *text_place, LWLockPadded *locks) {
    memset(place, 0, sizeof *place);
    place->max_classes = settings.max_classes;
    place->history.capacity = history_capacity();
    place->history.events = (Event *)(place + 1);
    place->history.tenants = (MarginTenant *)(place->history.events + history_capacity());
    counters_init(&place->counters);
    pg_atomic_init_u32(&place->pin_changes, 1);
    for (int i = 0; i < FILTER_SLOTS; i++) {
        pg_atomic_init_u32(&place->awake_filter[i], 0);
        pg_atomic_init_u32(&place->awake_queries[i], 0);
    }
    for (int i = 0; i < TURN_SLOTS; i++)
        pg_atomic_init_u64(&place->turns[i], 0);
    for (int i = 0; i < SKIP_SLOTS; i++)
        pg_atomic_init_u64(&place->skips[i], 0);
    SpinLockInit(&place->hours.mutex);
    for (int i = 0; i < ROLE_SLOTS; i++)
        SpinLockInit(&place->roles[i].mutex);
    for (int i = 0; i < QUICK_PLAN_SLOTS; i++)
        SpinLockInit(&place->quick_plans[i].mutex);
    shared_attach(place, locks);
    tables_create();
    text_pool_create(text_place, text_bytes());
    settings_on_switch = events_note_switch;
}

static void request_memory(void) {
    if (next_shmem_request != NULL)
        next_shmem_request();
    RequestAddinShmemSpace(CACHELINEALIGN(state_bytes()) + text_bytes() + tables_bytes());
    RequestNamedLWLockTranche(TRANCHE_NAME, LOCK_COUNT);
}

/* Runs in the postmaster, at start and again after a crash. */
static void start_memory(void) {
    bool found;

    if (next_shmem_startup != NULL)
        next_shmem_startup();
    create_state(ShmemInitStruct("pg_margin", state_bytes(), &found),
                 ShmemInitStruct("pg_margin texts", text_bytes(), &found),
                 GetNamedLWLockTranche(TRANCHE_NAME));
    after_start();
}

static void create_own_memory(void) {
    create_state(MemoryContextAlloc(TopMemoryContext, state_bytes()),
                 MemoryContextAlloc(TopMemoryContext, text_bytes()), NULL);
}

void memory_keep_in_connection(void) {
    shared_create_on_demand(create_own_memory);
}

void memory_install_hooks(void (*on_start)(void)) {
    after_start = on_start;
    next_shmem_request = shmem_request_hook;
    shmem_request_hook = request_memory;
    next_shmem_startup = shmem_startup_hook;
    shmem_startup_hook = start_memory;
}
