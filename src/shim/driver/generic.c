#include "shim/driver/generic.h"

#include "utils/memutils.h"

#include "border/attention.h"
#include "shim/base/plan_cache.h"
#include "shim/base/settings.h"
#include "shim/driver/decide.h"
#include "shim/plan/indexes.h"
#include "shim/statement/outgrown.h"
#include "shim/statement/saved_queries.h"
#include "shim/store/controls.h"
#include "shim/trial/shield.h"

/* Its values may also have a verdict from the time when it had custom plans. */
static bool is_asleep(Statement *statement, PlannedStmt *generic) {
    statement_set_generic(statement, NULL);

    const bool as_custom = decide_is_asleep(statement);

    statement_set_generic(statement, generic);
    return as_custom && decide_is_asleep(statement);
}

/* For the next execution. Planning must not come to wait for an index that this plan does not use.
 */
static void drop_plan(void *argument) {
    const Statement *statement = argument;
    List *locks = NIL;

    if (indexes_lock_at_once(statement->generic, &locks))
        plan_cache_drop_here(statement->queryid);
    indexes_unlock(locks, NIL);
}

static pg_noinline MemoryContext substitute(Statement statement, QueryDesc *desc, bool is_cheap,
                                            PlanTag *tag) {
    const int control = controls_find(&statement.key.class_);
    const uint32 ticket = tag->ticket;
    Account account = {0};

    if (control == MARGIN_CONTROL_EXCLUDE)
        return NULL;

    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "pg_margin plan", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);

    if (statement.alias_context != NULL)
        statement.alias_context = context;

    if (control == 0 && settings.mode == MARGIN_RESOLVE && plan_is_outgrown(statement.generic))
        shield_run(drop_plan, &statement);

    PlannedStmt *stmt = decide(&statement, NULL, control, is_cheap, &account);

    MemoryContextSwitchTo(caller);
    *tag = account.tag; /* zeroed if the statement was skipped */
    tag->ticket = ticket;
    tag->awaits_values = true;
    if (stmt == desc->plannedstmt) {
        MemoryContextDelete(context);
        return NULL;
    }
    desc->plannedstmt = stmt;
    return context;
}

MemoryContext generic_decide(QueryDesc *desc, PlanTag *tag) {
    const MarginSettings core = settings_for_core();
    const bool is_cheap = margin_is_cheap(&core, desc->plannedstmt->planTree->total_cost);
    const char *source = desc->sourceText ?: "";
    Statement *statement = saved_query_statement(tag->ticket, source);

    statement->source = source;
    statement->params = desc->params;
    statement->generic = desc->plannedstmt;
    if (statement_rekey(statement) != MARGIN_SKIP_NONE) {
        tag->queryid = 0;
        return NULL;
    }
    tag->variant = statement->key.variant;
    return is_cheap && is_asleep(statement, desc->plannedstmt)
               ? NULL
               : substitute(*statement, desc, is_cheap, tag);
}
