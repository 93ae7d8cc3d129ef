/* The plan cache copies a plan after we have made it. So a statement waits among the latest few
 * until its plan is first run, and then moves under the plan's own memory context. */
#include "shim/planner/kept.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"

#define MAX_WAITING 256

typedef struct Kept {
    uint32 ticket;
    MemoryContext context;
    Statement *statement;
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

Statement *kept_add(const Statement *statement, uint32 *ticket) {
    if (table == NULL)
        table = hash_create("pg_margin statements", MAX_WAITING,
                            &(HASHCTL){.keysize = sizeof(uint32), .entrysize = sizeof(Kept)},
                            HASH_ELEM | HASH_BLOBS);
    do
        *ticket = ++last_ticket;
    while (*ticket == 0 || find(*ticket) != NULL);

    const Kept *oldest = find(*ticket - MAX_WAITING);

    if (oldest != NULL && MemoryContextGetParent(oldest->context) == TopMemoryContext)
        MemoryContextDelete(oldest->context);

    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "pg_margin statement", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    Statement *copy = palloc(sizeof *copy);
    Query *query = copyObject(statement->query);

    statement_read(copy, query, statement->source, statement->cursor_options, NULL);
    copy->query = query;
    MemoryContextSwitchTo(caller);

    Kept *kept = hash_search(table, ticket, HASH_ENTER, NULL);

    *kept = (Kept){*ticket, context, copy, {forget, kept}};
    MemoryContextRegisterResetCallback(context, &kept->forget);
    MemoryContextSetParent(context, TopMemoryContext);
    return copy;
}

Statement *kept_find(uint32 ticket, PlannedStmt *plan) {
    const Kept *kept = find(ticket);

    if (kept == NULL)
        return NULL;
    MemoryContextSetParent(kept->context, GetMemoryChunkContext(plan));
    return kept->statement;
}
