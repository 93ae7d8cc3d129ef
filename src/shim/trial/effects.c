#include "shim/trial/effects.h"

#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "commands/proclang.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "shim/base/catalog.h"
#include "shim/base/node_tree.h"
#include "shim/base/plan_cache.h"
#include "shim/base/plan_effects.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/trial/cursors.h"
#include "shim/trial/interrupts.h"

static object_access_hook_type next_object_access;
static get_relation_info_hook_type next_relation_info;
static ExecutorStart_hook_type next_start;
static ProcessUtility_hook_type next_utility;

static ErrorContextCallback error_watch;
static List *frozen_cursors;
static bool functions_allowed;
static bool refused;
static bool has_set;

static void refuse(const char *action) {
    ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
            errmsg("cannot %s in a trial", action));
}

/* A function that caught a refusal would go on to do what the real run does not. */
static void note_refusal(void *argument) {
    const int sqlstate = geterrcode();

    if (sqlstate == ERRCODE_READ_ONLY_SQL_TRANSACTION ||
        (frozen_cursors != NIL && cursors_is_refusal(sqlstate))) {
        refused = true;
        interrupts_stop_work();
    }
}

static bool leaves_trace(Oid function) {
    const Oid language = function_language(function);

    /* What SQL and PL/pgSQL functions call comes by here in its turn. */
    return !OidIsValid(language) ||
           (func_volatile(function) == PROVOLATILE_VOLATILE && language != SQLlanguageId &&
            language != get_language_oid("plpgsql", true) && function != F_PG_SLEEP &&
            function != F_CLOCK_TIMESTAMP && function != F_TIMEOFDAY &&
            function != F_GEN_RANDOM_UUID);
}

/* random() has more forms in each release. */
static bool changes_only_session(Oid function) {
    return function == F_SET_CONFIG ||
           (function < FirstGenbkiObjectId &&
            strncmp(get_func_name(function), "random", strlen("random")) == 0);
}

bool effects_may_be_refused(Node *expression) {
    return contain_volatile_functions(expression) && node_tree_calls(expression, leaves_trace);
}

/* Such as those that take an advisory lock, advance a temporary sequence or use dblink. */
static pg_attribute_hot void vet_function(ObjectAccessType access, Oid class_id, Oid object,
                                          int sub_id, void *arg) {
    if (next_object_access != NULL)
        next_object_access(access, class_id, object, sub_id, arg);
    if (access != OAT_FUNCTION_EXECUTE)
        return;
    if (scope.guarded && !functions_allowed && leaves_trace(object))
        refuse("call a volatile function");
    if (unlikely(settings.refuses_effects) && leaves_trace(object) && !changes_only_session(object))
        ereport(
            ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
            errmsg("it calls %s(), whose effects a rollback may not undo", get_func_name(object)));
}

/* Planning may ask the remote server, and a cancel there breaks the connection for the real run. */
static pg_attribute_hot void vet_relation(PlannerInfo *root, Oid relation, bool is_parent,
                                          RelOptInfo *rel) {
    if (scope.guarded && rel->fdwroutine != NULL)
        refuse("read a foreign table");
    if (next_relation_info != NULL)
        next_relation_info(root, relation, is_parent, rel);
}

/* A read-only transaction may still write a temporary table, and so advance its sequences. */
static void vet_plan(const PlannedStmt *stmt) {
    ListCell *cell;

    if (plan_writes(stmt))
        refuse("modify data");
    foreach (cell, stmt->rowMarks)
        if (lfirst_node(PlanRowMark, cell)->strength != LCS_NONE)
            refuse("lock rows");
    if (plan_has_foreign_table(stmt))
        refuse("read a foreign table");
}

static pg_attribute_hot void vet_start(QueryDesc *desc, int flags) {
    if (scope.guarded && (flags & EXEC_FLAG_EXPLAIN_ONLY) == 0)
        vet_plan(desc->plannedstmt);
    next_start(desc, flags);
}

/* What these run comes by here in its turn. */
static bool is_harmless(const Node *command) {
    switch (nodeTag(command)) {
    case T_CallStmt:
    case T_ClosePortalStmt:
    case T_DeclareCursorStmt:
    case T_ExecuteStmt:
    case T_ExplainStmt:
    case T_FetchStmt:
    case T_VariableShowStmt:
        return true;
    case T_VariableSetStmt:
        return pg_strcasecmp(((const VariableSetStmt *)command)->name ?: "", "seed") != 0;
    default:
        return false;
    }
}

static pg_attribute_hot void vet_command(PlannedStmt *stmt, const char *source, bool read_only_tree,
                                         ProcessUtilityContext context, ParamListInfo params,
                                         QueryEnvironment *environment, DestReceiver *destination,
                                         QueryCompletion *completion) {
    if (scope.guarded && !is_harmless(stmt->utilityStmt))
        refuse(psprintf("execute %s", CreateCommandName(stmt->utilityStmt)));
    has_set |= IsA(stmt->utilityStmt, VariableSetStmt);
    next_utility(stmt, source, read_only_tree, context, params, environment, destination,
                 completion);
}

void effects_install_hooks(void) {
    next_object_access = object_access_hook;
    object_access_hook = vet_function;
    next_relation_info = get_relation_info_hook;
    get_relation_info_hook = vet_relation;
    next_start = ExecutorStart_hook != NULL ? ExecutorStart_hook : standard_ExecutorStart;
    ExecutorStart_hook = vet_start;
    next_utility = ProcessUtility_hook != NULL ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = vet_command;
}

void effects_begin(void) {
    plan_cache_hide_volatile();
    frozen_cursors = cursors_freeze();
    refused = has_set = functions_allowed = false;
    error_watch = (ErrorContextCallback){error_context_stack, note_refusal};
    error_context_stack = &error_watch;
}

bool effects_were_left(void) {
    return has_set || cursors_were_opened();
}

bool effects_end(void) {
    plan_cache_show_volatile();
    cursors_thaw(frozen_cursors);
    frozen_cursors = NIL;
    return refused;
}

void effects_allow_functions(bool allow) {
    functions_allowed = allow;
}
