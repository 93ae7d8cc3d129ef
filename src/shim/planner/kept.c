/* The plan cache copies a plan after we have made it. So a statement waits among the latest few
 * until its plan is first run, and then moves under the plan's own memory context. */
#include "shim/planner/kept.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"

#define MAX_WAITING 256
/* It holds a small statement, and is the size that the allocator keeps a stock of. */
#define FIRST_BLOCK_BYTES ALLOCSET_DEFAULT_INITSIZE

typedef struct Kept {
    uint32 ticket;
    MemoryContext context;
    Query *query;
    int cursor_options;
    Statement *statement; /* once it has been asked for */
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

uint32 kept_add(const Query *query, int cursor_options, Query **copy) {
    uint32 ticket;

    if (table == NULL)
        table = hash_create("pg_margin statements", MAX_WAITING,
                            &(HASHCTL){.keysize = sizeof(uint32), .entrysize = sizeof(Kept)},
                            HASH_ELEM | HASH_BLOBS);
    do
        ticket = ++last_ticket;
    while (ticket == 0 || find(ticket) != NULL);

    const Kept *oldest = find(ticket - MAX_WAITING);

    if (oldest != NULL && MemoryContextGetParent(oldest->context) == TopMemoryContext)
        MemoryContextDelete(oldest->context);

    MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "pg_margin statement", 0,
                                                  FIRST_BLOCK_BYTES, ALLOCSET_DEFAULT_MAXSIZE);
    MemoryContext caller = MemoryContextSwitchTo(context);

    *copy = copyObjectImpl(query);
    MemoryContextSwitchTo(caller);

    Kept *kept = hash_search(table, &ticket, HASH_ENTER, NULL);

    *kept = (Kept){ticket, context, *copy, cursor_options, .forget = {forget, kept}};
    MemoryContextRegisterResetCallback(context, &kept->forget);
    MemoryContextSetParent(context, TopMemoryContext);
    return ticket;
}

bool kept_attach(uint32 ticket, PlannedStmt *plan) {
    const Kept *kept = find(ticket);

    if (kept != NULL)
        MemoryContextSetParent(kept->context, GetMemoryChunkContext(plan));
    return kept != NULL;
}

Statement *kept_statement(uint32 ticket, const char *source) {
    Kept *kept = find(ticket);

    if (kept != NULL && kept->statement == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(kept->context);
        Statement *statement = palloc(sizeof *statement);

        statement_read(statement, kept->query, source, kept->cursor_options, NULL);
        statement->query = kept->query;
        kept->statement = statement;
        MemoryContextSwitchTo(caller);
    }
    return kept != NULL ? kept->statement : NULL;
}
