/* The utility hook: it notes what kind of command is under way, and clears the way for it. */
#include "shim/hooks/hooks.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "storage/proc.h"
#include "tcop/utility.h"
#include "utils/syscache.h"

#include "shim/base/plan_cache.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/hooks/dump.h"
#include "shim/store/mirror.h"
#include "shim/store/queue.h"
#include "shim/store/sweep.h"
#include "shim/store/upkeep.h"
#include "shim/trial/shield.h"

/* The worker notices a wait for its locks well within this. */
#define NOTICED_MS 500

static ProcessUtility_hook_type next_utility;

static Command command_of(const Node *utility) {
    bool analyze = false;
    ListCell *cell;

    if (scope.command == COMMAND_MAINTENANCE)
        return scope.command;
    switch (nodeTag(utility)) {
    case T_ExplainStmt:
        foreach (cell, ((ExplainStmt *)utility)->options)
            if (strcmp(lfirst_node(DefElem, cell)->defname, "analyze") == 0)
                analyze = defGetBoolean(lfirst(cell));
        return analyze ? scope.command : COMMAND_PLAIN_EXPLAIN;
    case T_CreateTableAsStmt:
        return ((CreateTableAsStmt *)utility)->into->skipData ? COMMAND_MAINTENANCE : scope.command;
    case T_RefreshMatViewStmt:
        return ((RefreshMatViewStmt *)utility)->skipData || InSecurityRestrictedOperation()
                   ? COMMAND_MAINTENANCE
                   : COMMAND_REFRESH;
    case T_CallStmt:
    case T_CopyStmt:
    case T_DeclareCursorStmt:
    case T_DoStmt:
    case T_ExecuteStmt:
    case T_FetchStmt:
    case T_PrepareStmt:
        return scope.command;
    default:
        return COMMAND_MAINTENANCE;
    }
}

/* These commands fail if any other process is connected to the database. */
static const char *database_needed_alone(const Node *utility) {
    ListCell *cell;

    if (IsA(utility, DropdbStmt))
        return ((DropdbStmt *)utility)->dbname;
    if (IsA(utility, AlterDatabaseStmt))
        return ((AlterDatabaseStmt *)utility)->dbname;
    if (IsA(utility, RenameStmt) && ((RenameStmt *)utility)->renameType == OBJECT_DATABASE)
        return ((RenameStmt *)utility)->subname;
    foreach (cell, IsA(utility, CreatedbStmt) ? ((CreatedbStmt *)utility)->options : NIL)
        if (strcmp(lfirst_node(DefElem, cell)->defname, "template") == 0 &&
            lfirst_node(DefElem, cell)->arg != NULL)
            return defGetString(lfirst(cell));
    return IsA(utility, CreatedbStmt) ? "template1" : NULL;
}

static bool cannot_wait_for_worker(Node *utility) {
    const bool is_hurried = LockTimeout > 0 && LockTimeout < NOTICED_MS;
    ListCell *cell;

    foreach (cell, IsA(utility, VacuumStmt) ? ((VacuumStmt *)utility)->options : NIL)
        if (strcmp(lfirst_node(DefElem, cell)->defname, "skip_locked") == 0)
            return true;
    if (IsA(utility, AlterTableMoveAllStmt) && ((AlterTableMoveAllStmt *)utility)->nowait)
        return true;
    if (IsA(utility, LockStmt))
        return ((LockStmt *)utility)->mode >= ShareLock &&
               (((LockStmt *)utility)->nowait || is_hurried);
    return is_hurried && scope.command >= COMMAND_REFRESH &&
           (IsA(utility, VacuumStmt) || GetCommandLogLevel(utility) <= LOGSTMT_MOD);
}

/* Anyone else's command is about to be refused, and must not cost the database its jobs. */
static void vacate(const char *name) {
    HeapTuple tuple =
        SearchSysCacheCopy1(DATABASEOID, ObjectIdGetDatum(get_database_oid(name, true)));
    Form_pg_database database = HeapTupleIsValid(tuple) ? (Form_pg_database)GETSTRUCT(tuple) : NULL;

    if (database != NULL &&
        (database->datistemplate || has_privs_of_role(GetUserId(), database->datdba))) {
        queue_vacate(database->oid);
        upkeep_vacate(database->oid);
    }
}

/* A restored pin may wait for an index, a privilege or statistics. */
static bool may_end_a_wait(Node *utility) {
    return upkeep_awaits_ddl() &&
           (IsA(utility, VacuumStmt) ||
            (!IsA(utility, ExecuteStmt) && GetCommandLogLevel(utility) == LOGSTMT_DDL));
}

/* A restore that disables triggers enables them again once its rows are in. */
static bool alters_inbox(const Node *utility) {
    return IsA(utility, AlterTableStmt) && mirror_is_inbox(((AlterTableStmt *)utility)->relation);
}

static void sweep(void *unused) {
    sweep_dropped();
}

static pg_noinline void run_command(PlannedStmt *stmt, const char *source, bool read_only_tree,
                                    ProcessUtilityContext context, ParamListInfo params,
                                    QueryEnvironment *environment, DestReceiver *destination,
                                    QueryCompletion *completion) {
    const char *database = database_needed_alone(stmt->utilityStmt);
    const bool drops_database = IsA(stmt->utilityStmt, DropdbStmt);
    const bool fills_inbox = alters_inbox(stmt->utilityStmt);
    const bool is_awaited = may_end_a_wait(stmt->utilityStmt);
    Command outer = scope.command;
    const TextRange outer_utility = scope.utility;

    if (dump_can_pass_over(stmt->utilityStmt))
        return;
    if (database != NULL)
        vacate(database);
    scope.command = command_of(stmt->utilityStmt);
    scope.utility = (TextRange){source, stmt->stmt_location, stmt->stmt_len};
    PG_TRY();
    {
        if (!scope.in_worker && cannot_wait_for_worker(stmt->utilityStmt))
            queue_interrupt();
        next_utility(stmt, source, read_only_tree, context, params, environment, destination,
                     completion);
    }
    PG_FINALLY();
    {
        if (scope.command == COMMAND_PLAIN_EXPLAIN && settings.mode != MARGIN_OFF &&
            !scope_is_ours())
            plan_cache_drop_unwatched();
        scope.command = outer;
        scope.utility = outer_utility;
    }
    PG_END_TRY();
    if (fills_inbox)
        mirror_announce();
    if (is_awaited)
        upkeep_note_ddl();
    if (drops_database)
        shield_run(sweep, NULL);
}

/* BEGIN and COMMIT are most of all commands, and run no query. */
static pg_attribute_hot void on_utility(PlannedStmt *stmt, const char *source, bool read_only_tree,
                                        ProcessUtilityContext context, ParamListInfo params,
                                        QueryEnvironment *environment, DestReceiver *destination,
                                        QueryCompletion *completion) {
    (IsA(stmt->utilityStmt, TransactionStmt) ? next_utility : run_command)(
        stmt, source, read_only_tree, context, params, environment, destination, completion);
}

void utility_install_hooks(void) {
    next_utility = ProcessUtility_hook != NULL ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = on_utility;
}
