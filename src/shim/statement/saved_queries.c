/* The plan cache copies a plan after we have made it. So a statement waits among the latest few
 * until its plan is first run, and then moves under the plan's own memory context. */
#include "shim/statement/saved_queries.h"

#include "optimizer/optimizer.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "shim/base/catalog_changes.h"
#include "shim/base/plan_cache.h"
#include "shim/base/settings.h"
#include "shim/statement/hazard.h"
#include "shim/statement/pin_lookup.h"

#define MAX_WAITING 256
#define MAX_LARGE_WAITING 8
#define LARGE_BYTES (64 * 1024)
/* It holds a small statement, and is the size that the allocator keeps a stock of. */
#define FIRST_BLOCK_BYTES ALLOCSET_DEFAULT_INITSIZE

typedef struct Kept {
    uint32 ticket;
    MemoryContext context;
    Query *query;
    int cursor_options;
    Statement *statement; /* once it has been asked for */
    PlannedStmt *planners;
    uint64 planned_at;
    uint64 parser_settings;
    bool is_vetted;
    Volatility volatility;
    MemoryContext home; /* where it was planned, as long as that context lasts */
    MemoryContextCallback forget;
} Kept;

static HTAB *table;
static uint32 last_ticket;

static void forget(void *kept) {
    hash_search(table, &((Kept *)kept)->ticket, HASH_REMOVE, NULL);
}

static Kept *find(uint32 ticket) {
    return table != NULL ? hash_search(table, &ticket, HASH_FIND, NULL) : NULL;
}

static void lose_home(void *ticket) {
    Kept *kept = find((uint32)(uintptr_t)ticket);

    if (kept != NULL)
        kept->home = NULL;
}

/* Its planning may still be under way, around that of all the others. */
static void stop_waiting(const Kept *kept) {
    if (kept == NULL || MemoryContextGetParent(kept->context) != TopMemoryContext)
        return;
    if (kept->home != NULL && kept->home != TopMemoryContext)
        MemoryContextSetParent(kept->context, kept->home);
    else
        MemoryContextDelete(kept->context);
}

static void note_large(uint32 ticket) {
    static uint32 tickets[MAX_LARGE_WAITING];
    static unsigned count;
    uint32 *oldest = &tickets[count++ % MAX_LARGE_WAITING];

    stop_waiting(find(*oldest));
    *oldest = ticket;
}

uint32 saved_query_add(const Query *query, int cursor_options, Query **copy) {
    uint32 ticket;

    if (table == NULL)
        table = hash_create("pg_margin statements", MAX_WAITING,
                            &(HASHCTL){.keysize = sizeof(uint32), .entrysize = sizeof(Kept)},
                            HASH_ELEM | HASH_BLOBS);
    do
        ticket = ++last_ticket;
    while (ticket == 0 || find(ticket) != NULL);

    stop_waiting(find(ticket - MAX_WAITING));

    MemoryContextCallback *at_home = palloc(sizeof *at_home);
    MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "pg_margin statement", 0,
                                                  FIRST_BLOCK_BYTES, ALLOCSET_DEFAULT_MAXSIZE);
    MemoryContext caller = MemoryContextSwitchTo(context);

    *copy = copyObjectImpl(query);
    MemoryContextSwitchTo(caller);
    if (MemoryContextMemAllocated(context, false) > LARGE_BYTES)
        note_large(ticket);

    Kept *kept = hash_search(table, &ticket, HASH_ENTER, NULL);

    *kept = (Kept){ticket,
                   context,
                   *copy,
                   cursor_options,
                   .planned_at = catalog_changes_now(),
                   .parser_settings = settings_parser_hash(),
                   .home = caller,
                   .forget = {forget, kept}};
    *at_home = (MemoryContextCallback){lose_home, (void *)(uintptr_t)ticket};
    MemoryContextRegisterResetCallback(caller, at_home);
    MemoryContextRegisterResetCallback(context, &kept->forget);
    MemoryContextSetParent(context, TopMemoryContext);
    return ticket;
}

pg_attribute_hot bool saved_query_attach(uint32 ticket, PlannedStmt *plan) {
    const Kept *kept = find(ticket);

    if (kept != NULL)
        MemoryContextSetParent(kept->context, GetMemoryChunkContext(plan));
    return kept != NULL;
}

void saved_query_add_default(uint32 ticket, const PlannedStmt *planners, PlannedStmt *steered) {
    Kept *kept = find(ticket);

    if (kept == NULL)
        return;

    MemoryContext caller = MemoryContextSwitchTo(kept->context);

    PlannedStmt *copy = copyObjectImpl(planners);

    MemoryContextSwitchTo(caller);
    plan_cache_depend_on(steered, planners);
    kept->planners = copy;
}

PlannedStmt *saved_query_default(uint32 ticket) {
    const Kept *kept = find(ticket);

    return kept != NULL ? kept->planners : NULL;
}

bool saved_query_reads_as_before(uint32 ticket) {
    const Kept *kept = find(ticket);

    return kept != NULL && (kept->parser_settings == settings_parser_hash() ||
                            !statement_has_users_function(kept->query));
}

uint64 saved_query_planned_at(uint32 ticket) {
    const Kept *kept = find(ticket);

    return kept != NULL ? kept->planned_at : 0;
}

Volatility saved_query_volatility(uint32 ticket) {
    Kept *kept = find(ticket);

    if (kept != NULL && !kept->is_vetted) {
        kept->volatility = !contain_volatile_functions((Node *)kept->query) ? VOLATILE_NOTHING
                           : hazard_of(kept->query) == MARGIN_NO_OBSTACLE   ? VOLATILE_RESULTS
                                                                            : VOLATILE_ROWS;
        kept->is_vetted = true;
    }
    return kept != NULL ? kept->volatility : VOLATILE_ROWS;
}

Statement *saved_query_statement(uint32 ticket, const char *source) {
    Kept *kept = find(ticket);

    if (kept != NULL && kept->statement == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(kept->context);
        Statement *statement = palloc(sizeof *statement);

        pin_lookup_identify(statement, kept->query, source, kept->cursor_options, NULL);
        statement->query = kept->query;
        kept->statement = statement;
        MemoryContextSwitchTo(caller);
    }
    return kept != NULL ? kept->statement : NULL;
}
