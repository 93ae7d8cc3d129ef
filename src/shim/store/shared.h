/*
 * The memory that holds all state: shared when the library is preloaded, else this connection's.
 *
 * Locking. The table lock guards which classes and variants exist: shared to look one up,
 * exclusive to add or remove one, or to replace a variant's texts. With it held shared, a class's
 * own lock (one of CLASS_LOCKS, by hash) guards the contents of the class and of its variants. The
 * locks for controls and for the queue are taken with no other held, except under a file's lock,
 * which orders its writers; so is that for upkeep.h. The lock for events may be taken under any
 * other. The filters are read with no lock at all: a zero proves absence, so a statement that is
 * unknown or asleep takes no lock. Nothing holds the table lock for a whole table: a walk (table.h)
 * reads a batch of keys under it and then holds one entry at a time, and eviction looks at a
 * sample.
 */
#pragma once

#include "shim/base/compat.h"

#include "port/atomics.h"
#include "storage/lwlock.h"
#include "storage/spin.h"
#include "utils/hsearch.h"

#include "border/attention.h"
#include "border/events.h"
#include "border/store.h"
#include "shim/store/text_pool.h"

#define CLASS_LOCKS 64
#define FILTER_SLOTS 65536
#define LONG_RUN_SLOTS 4096
#define STATISTICS_SLOTS 4096
#define ROLE_SLOTS 2048
#define MAX_CONTROLS 2048
#define MAX_JOBS 256
#define MAX_SWITCHES 16
#define TURN_SLOTS 1024
#define QUICK_PLAN_SLOTS 4096
#define SKIP_SLOTS 4096
#define FOUND_AS_SLOTS 16

/* Pins are never evicted, so they may take only part of the store. */
#define SHARE_FOR_PINS 2
/* Of the texts' memory, for an ordinary role's pins. */
#define TEXT_SHARE_FOR_ROLE 8

typedef enum SharedLock {
    LOCK_TABLE,
    LOCK_CONTROLS,
    LOCK_QUEUE,
    LOCK_FILE,
    LOCK_STORE_FILE,
    LOCK_UPKEEP,
    LOCK_EVENTS,
    LOCK_CLASS
} SharedLock;

typedef enum Counter {
    COUNT_EVICTIONS,
    COUNT_CHECKS,
    COUNT_RIVALS,
    COUNT_CUT_SHORT,
    COUNT_SEARCH_US,
    COUNT_RACES,
    COUNT_TRIALS,
    COUNT_TRIAL_US,

    COUNT_RESCUES,
    COUNT_RESET_AT,
    COUNT_NOT_RESCUED, /* the first of one for each MarginHindrance */
    COUNTERS = COUNT_NOT_RESCUED + MARGIN_HINDRANCES
} Counter;

typedef struct Counters {
    pg_atomic_uint64 totals[COUNTERS];
    pg_atomic_uint64 skips[MARGIN_SKIPS];
    slock_t allowance_mutex;
    MarginAllowance allowance;
} Counters;

typedef struct ClassEntry {
    MarginClassKey key;
    int64 id;
    int pins;
    uint64 found_as[FOUND_AS_SLOTS]; /* other query ids that have followed its pins, the latest
                                        first */
    bool awake;                      /* it is counted in awake_filter */
    MarginClass class_;
    MarginClassWatch watch;
    MarginSavings counted; /* in the server's hours */
} ClassEntry;

typedef struct VariantEntry {
    MarginVariantKey key;
    TextChain texts;
    bool awake;
    bool may_hold_constants; /* in its texts */
    bool saved_constants; /* it is a pin that has been saved with them, and goes on needing them */
    TimestampTz added_at;
    MarginVariant variant;
    MarginVariantWatch watch;
} VariantEntry;

typedef struct RoleSlot {
    slock_t mutex;
    Oid dbid;
    Oid userid;
    MarginRole role;
} RoleSlot;

typedef enum JobKind {
    JOB_NONE, /* the call is only written down */
    JOB_RACE,
    JOB_ADVISE,
    JOB_TIME_DEFAULT
} JobKind;

/* What the worker takes from the session, beside the sample's settings. */
typedef struct JobSession {
    Oid userid;
    int temp_file_limit;
    Oid temp_tablespace;
} JobSession;

typedef struct Job {
    MarginVariantKey key;
    JobSession session;
    JobKind kind;
    bool is_paid_for; /* so it goes first, and does not give way to busy CPUs */
    int attempts;

    uint32 shape; /* of the session's default plan, if the sample is deparsed */
} Job;

typedef struct Queue {
    int length;
    Job jobs[MAX_JOBS];
    int64 generation;        /* of the worker that may serve it */
    TimestampTz launched_at; /* 0 if there is none */
    uint32 retries;
    TimestampTz rests_until;    /* while the CPUs are busy */
    MarginAllowance busy_share; /* of busy CPUs; the worker's alone */
    pid_t worker_pid;
    Oid worker_dbid;
    bool holds_locks; /* the worker's job is under way */
} Queue;

typedef struct QuickPlan {
    slock_t mutex;
    MarginClassKey key; /* its queryid is 0 if the slot is free */
    TimestampTz noted_at;
    double ms;
    MarginSketch sketch;
} QuickPlan;

/* What all connections have seen of a statement. */
typedef struct PooledAttention {
    uint64 key;   /* of its query id, role and database */
    uint32 epoch; /* of its tables' statistics */
    MarginAttention attention;
} PooledAttention;

typedef struct Event {
    int64 serial;
    TimestampTz at;
    Oid userid; /* 0 in any of these three: all */
    Oid dbid;
    uint64 queryid;
    Oid actor;
    Oid owner;    /* the role whose share of the room it takes */
    pid_t logger; /* 0 if it is not for the log */
    MarginEvent told;
} Event;

typedef struct Switch {
    TimestampTz at;
    bool enabled;
} Switch;

typedef struct History {
    int capacity;
    int count;
    int shelved[MARGIN_SHELVES];
    int64 last_serial;
    Event *events;         /* by serial */
    MarginTenant *tenants; /* room to choose which go */
    uint32 switch_count;
    Switch switches[MAX_SWITCHES];
} History;

/* What is on disk. Each part is under its file's lock. */
typedef struct Saved {
    bool has_served;    /* the store may have changed since it was loaded */
    uint32 pin_changes; /* when the pin file was last written, or failed to be */
    bool pins_failed;
    uint32 store_checksum;
    uint32 history_checksum;
} Saved;

typedef struct Hours {
    slock_t mutex;
    MarginHour all[MARGIN_HOURS];
} Hours;

typedef struct Shared {
    int max_classes;
    int64 last_class_id;
    pg_atomic_uint32
        pin_changes; /* counts up, so that a copy of the pins can tell that it is old */
    int pin_count;
    int64 pin_text_bytes; /* which no eviction frees */
    Counters counters;
    uint32 class_filter[FILTER_SLOTS];
    pg_atomic_uint32 awake_filter[FILTER_SLOTS];  /* classes and variants */
    pg_atomic_uint32 awake_queries[FILTER_SLOTS]; /* the same by their query id alone */
    uint32 long_runs[LONG_RUN_SLOTS]; /* hashes of the constants whose last run was long */
    uint32 statistics_epochs[STATISTICS_SLOTS + 1]; /* the last is for any table */
    PooledAttention pools[QUICK_PLAN_SLOTS];
    pg_atomic_uint64 turns[TURN_SLOTS]; /* when each lapses */
    uint16 control_filter[FILTER_SLOTS];
    int control_count;
    MarginControl controls[MAX_CONTROLS];
    RoleSlot roles[ROLE_SLOTS];
    Queue queue;
    Saved saved;
    History history;
    Hours hours;
    pg_atomic_uint64 skips[SKIP_SLOTS];
    QuickPlan quick_plans[QUICK_PLAN_SLOTS];
} Shared;

/* Valid once shared() has been called. */
extern HTAB *class_table;
extern HTAB *variant_table;

/* For memory.c. its_locks is NULL for a connection's own memory, which `create` makes at its first
 * use. */
void shared_attach(Shared *place, LWLockPadded *its_locks);
void shared_create_on_demand(void (*create)(void));

Shared *shared(void);
void shared_note_pin_change(void);
bool shared_by_connections(void);
void shared_lock(int lock, LWLockMode mode);
void shared_unlock(int lock);
