#include "scope.h"

#include "access/htup_details.h"
#include "access/parallel.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "tcop/utility.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "guard.h"
#include "plan_cache.h"
#include "queue.h"
#include "settings.h"
#include "steering.h"

typedef enum Command { COMMAND_QUERY, COMMAND_PLAIN_EXPLAIN, COMMAND_MAINTENANCE } Command;

static ProcessUtility_hook_type next_utility;
static Command command;
static int ours_depth;
static bool extension_known;
static bool extension_exists;

/* CREATE and DROP EXTENSION add and remove functions, and pg_extension has no cache before 18. */
static void forget_extension(Datum argument, int cache, uint32 hash) {
    extension_known = false;
}

bool scope_extension_exists(void) {
    static bool registered;

    if (unlikely(!extension_known)) {
        if (!registered)
            CacheRegisterSyscacheCallback(PROCOID, forget_extension, 0);
        registered = true;
        extension_exists = OidIsValid(get_extension_oid("pg_margin", true));
        extension_known = true;
    }
    return extension_exists;
}

bool scope_is_ours(void) {
    return ours_depth > 0 || guard_is_active() || steering_is_active();
}

void scope_enter_ours(void) {
    ours_depth++;
}

void scope_leave_ours(void) {
    ours_depth--;
}

bool scope_is_internal(void) {
    return command == COMMAND_MAINTENANCE || creating_extension || IsBinaryUpgrade ||
           InSecurityRestrictedOperation() || InNoForceRLSOperation() || IsInParallelMode() ||
           IsParallelWorker() || !INTERRUPTS_CAN_BE_PROCESSED() ||
           (application_name != NULL && strcmp(application_name, "pg_dump") == 0);
}

bool scope_in_plain_explain(void) {
    return command == COMMAND_PLAIN_EXPLAIN;
}

static Command command_of(const Node *utility) {
    bool analyze = false;
    ListCell *cell;

    if (command == COMMAND_MAINTENANCE)
        return command;
    switch (nodeTag(utility)) {
    case T_ExplainStmt:
        foreach (cell, ((ExplainStmt *)utility)->options)
            if (strcmp(lfirst_node(DefElem, cell)->defname, "analyze") == 0)
                analyze = defGetBoolean(lfirst(cell));
        return analyze ? command : COMMAND_PLAIN_EXPLAIN;
    case T_CreateTableAsStmt:
        return ((CreateTableAsStmt *)utility)->into->skipData ? COMMAND_MAINTENANCE : command;
    case T_CallStmt:
    case T_CopyStmt:
    case T_DeclareCursorStmt:
    case T_DoStmt:
    case T_ExecuteStmt:
    case T_FetchStmt:
    case T_PrepareStmt:
        return command;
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
    return NULL;
}

/* Anyone else's command is about to be refused, and must not cost the database its jobs. */
static void vacate(const char *name) {
    HeapTuple tuple =
        SearchSysCacheCopy1(DATABASEOID, ObjectIdGetDatum(get_database_oid(name, true)));
    Form_pg_database database = HeapTupleIsValid(tuple) ? (Form_pg_database)GETSTRUCT(tuple) : NULL;

    if (database != NULL &&
        (database->datistemplate || has_privs_of_role(GetUserId(), database->datdba)))
        queue_vacate(database->oid);
}

static void on_utility(PlannedStmt *stmt, const char *source, bool read_only_tree,
                       ProcessUtilityContext context, ParamListInfo params,
                       QueryEnvironment *environment, DestReceiver *destination,
                       QueryCompletion *completion) {
    const char *database = database_needed_alone(stmt->utilityStmt);
    Command outer = command;

    if (database != NULL)
        vacate(database);
    command = command_of(stmt->utilityStmt);
    PG_TRY();
    {
        next_utility(stmt, source, read_only_tree, context, params, environment, destination,
                     completion);
    }
    PG_FINALLY();
    {
        if (command == COMMAND_PLAIN_EXPLAIN && settings.mode != MARGIN_OFF && !scope_is_ours())
            plan_cache_drop_unwatched();
        command = outer;
    }
    PG_END_TRY();
}

void scope_install_hooks(void) {
    next_utility = ProcessUtility_hook != NULL ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = on_utility;
}
