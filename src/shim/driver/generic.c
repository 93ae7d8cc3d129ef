#include "shim/driver/generic.h"

#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "shim/base/settings.h"
#include "shim/driver/lease.h"
#include "shim/planner/steering.h"
#include "shim/store/controls.h"
#include "shim/store/store.h"

#define KEPT_SLOTS 256

/* Valid for as long as its generic plan is: whatever invalidates the one drops the other. */
typedef struct Kept {
    MemoryContext context;
    Statement *statement; /* in context; its source and params are the last execution's */
    uint32 ticket;
} Kept;

static Kept kept[KEPT_SLOTS];
static uint32 last_ticket;

bool generic_can_keep(const Statement *statement) {
    const Query *query = statement->query;

    return query->commandType == CMD_SELECT && !query->hasModifyingCTE && !query->hasForUpdate &&
           !contain_volatile_functions((Node *)query);
}

PlannedStmt *generic_plan(const Statement *statement, Query *query, Account *account) {
    PlannedStmt *stmt =
        steering_plan_stock(query, statement->source, statement->cursor_options, NULL);
    uint32 ticket = ++last_ticket ?: ++last_ticket;
    Kept *slot = &kept[ticket % KEPT_SLOTS];

    slot->ticket = 0;
    if (slot->context == NULL)
        slot->context =
            AllocSetContextCreate(TopMemoryContext, "pg_margin statement", ALLOCSET_SMALL_SIZES);
    MemoryContextReset(slot->context);

    MemoryContext caller = MemoryContextSwitchTo(slot->context);

    Query *copy = copyObject(statement->query);

    slot->statement = palloc(sizeof *slot->statement);
    statement_read(slot->statement, copy, statement->source, statement->cursor_options, NULL);
    slot->statement->query = copy;
    MemoryContextSwitchTo(caller);
    slot->ticket = ticket;

    account->tag = decide_tag(statement, MARGIN_GENERIC_PLAN);
    account->tag.quiet = account->tag.awaits_values = true;
    account->tag.ticket = ticket;
    account->tag.workers = stmt->parallelModeNeeded ? Min(max_parallel_workers_per_gather, 8) : 0;
    return stmt;
}

bool generic_is_kept(const PlanTag *tag) {
    return tag->ticket != 0 && kept[tag->ticket % KEPT_SLOTS].ticket == tag->ticket;
}

/* The kept statement with this execution's values. It is safe from being replaced meanwhile, as
 * what is planned inside our own work is not kept. */
static Statement *bind_values(const QueryDesc *desc, const PlanTag *tag) {
    Statement *statement = kept[tag->ticket % KEPT_SLOTS].statement;

    statement->source = desc->sourceText != NULL ? desc->sourceText : "";
    statement->params = desc->params;
    statement->generic = desc->plannedstmt;
    statement_rekey(statement);
    return statement;
}

bool generic_is_leased(const QueryDesc *desc, PlanTag *tag) {
    const MarginSettings core = settings_for_core();

    if (margin_is_costly(&core, desc->plannedstmt->planTree->total_cost) ||
        settings.min_duration == 0)
        return false;

    Statement *statement = bind_values(desc, tag);
    const uint64 variant = statement->key.variant;
    const LeaseKind kind = lease_kind_for_planning(&statement->key);

    statement_set_generic(statement, NULL); /* there may be a verdict to inherit */
    if (kind == NO_LEASE || (kind == CLASS_LEASE && lease_kind(&statement->key) == NO_LEASE))
        return false;
    tag->variant = variant;
    return true;
}

/* A verdict from the statement's first, custom, executions goes on holding for the same values. */
static bool inherits_verdict(Statement *statement, MarginMemory *memory) {
    PlannedStmt *generic = statement->generic;
    MarginMemory custom;

    statement_set_generic(statement, NULL);
    store_recall(&statement->key, &custom);
    if (margin_is_verdict(custom.variant.choice.state)) {
        *memory = custom;
        return true;
    }
    statement_set_generic(statement, generic);
    return false;
}

PlannedStmt *generic_decide(const QueryDesc *desc, PlanTag *tag) {
    MarginSettings core = settings_for_core();
    Statement statement = *bind_values(desc, tag);
    MarginMemory memory;
    Account account = {0};
    int control = controls_find(&statement.key.class_);

    if (control == MARGIN_CONTROL_EXCLUDE)
        return desc->plannedstmt;
    store_recall(&statement.key, &memory);
    tag->variant = statement.key.variant;
    if (!memory.has_variant &&
        !(memory.class_.checks > 0 && inherits_verdict(&statement, &memory)) &&
        margin_is_quiet(&core, &memory) &&
        !margin_is_costly(&core, desc->plannedstmt->planTree->total_cost))
        return desc->plannedstmt;

    PlannedStmt *stmt = decide_plan(&statement, NULL, &memory,
                                    decide_lasting_obstacle(&statement, control), &account);
    uint32 ticket = tag->ticket;

    *tag = account.tag; /* zeroed if the statement was skipped */
    tag->ticket = ticket;
    tag->awaits_values = true;
    return stmt;
}
