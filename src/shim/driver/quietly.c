#include "shim/driver/quietly.h"

#include "utils/plancache.h"

#include "shim/base/settings.h"
#include "shim/driver/attention.h"
#include "shim/planner/steering.h"
#include "shim/statement/hazard.h"
#include "shim/statement/saved_queries.h"
#include "shim/store/counters.h"
#include "shim/store/filters.h"

bool awaits_values(const Statement *statement, int control) {
    return statement_lacks_values(statement) && settings.mode >= MARGIN_ADVISE && control == 0 &&
           plan_cache_mode != PLAN_CACHE_MODE_FORCE_GENERIC_PLAN;
}

bool decide_is_asleep(const Statement *statement) {
    if (!filters_may_know(&statement->key.class_))
        return true;
    return !settings_tell_each_call() && !statement_lacks_values(statement) &&
           !attention_is_wary(statement->queryid) &&
           attention_watch(statement->queryid) != MARGIN_SAMPLE &&
           filters_watch(&statement->key) == MARGIN_IGNORE;
}

PlanTag statement_tag(const Statement *statement, MarginObstacle lasting) {
    return (PlanTag){.queryid = statement->queryid,
                     .variant = statement->key.variant,
                     .tables = statement->tables,
                     .obstacle = lasting,
                     .parallel_ok = (statement->cursor_options & CURSOR_OPT_PARALLEL_OK) != 0,
                     .cursor_options = statement_cursor_options(statement)};
}

static PlanTag quiet_tag(const Statement *statement, const PlannedStmt *stmt, int control) {
    PlanTag tag =
        statement_tag(statement, statement_lacks_values(statement) ? MARGIN_GENERIC_PLAN : 0);

    tag.quiet = true;
    tag.awaits_values = awaits_values(statement, control);
    tag.workers = plan_tag_workers_of(stmt);
    return tag;
}

/* For a rescue, it is enough to look for volatile functions once it is run. */
bool can_keep_for_rescue(const Statement *statement, Query *query, bool awaits) {
    return (settings.steer_writes || statement->effect == MARGIN_NO_OBSTACLE) &&
           !(awaits && hazard_of(query) == MARGIN_VOLATILE);
}

uint32 keep_for_rescue(Statement *statement, Query *query, int control) {
    const bool wanted = settings.mode == MARGIN_RESOLVE && settings.rescue &&
                        can_keep_for_rescue(statement, query, awaits_values(statement, control));

    return wanted ? saved_query_add(query, statement->cursor_options, &statement->query) : 0;
}

PlannedStmt *decide_quietly(Statement *statement, Query *query, int control, Account *account) {
    PlannedStmt *stmt = statement->generic;
    uint32 ticket = 0;

    if (stmt == NULL) {
        if (awaits_values(statement, control) ||
            attention_watch(statement->queryid) == MARGIN_GUARD)
            ticket = keep_for_rescue(statement, query, control);
        stmt = steering_plan_stock(query, statement->source, statement->cursor_options,
                                   statement->params);
        counters_skip(MARGIN_SKIP_BELOW_THRESHOLDS);
    }
    account->tag = quiet_tag(statement, stmt, control);
    account->tag.ticket = ticket;
    return stmt;
}

PlannedStmt *decide_at_execution(Statement *statement, Query *query, Account *account) {
    Planning planning = {.is_hooks_query = true};
    const uint32 ticket = saved_query_add(query, statement->cursor_options, &statement->query);
    Statement *kept = saved_query_statement(ticket, statement->source);

    kept->source = statement->source;
    steering_plan(kept, query, NULL, &planning);
    account->tag = quiet_tag(statement, planning.stmt, 0);
    account->tag.ticket = ticket;
    return planning.stmt;
}
