/* Every shim file starts here. All differences between PostgreSQL 15 and 18 are in this file. */
#pragma once

#include "postgres.h"

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "pg_margin supports PostgreSQL 15 to 18"
#endif

#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "executor/instrument.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "parser/parse_type.h"
#include "storage/lock.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/acl.h"
#include "utils/guc_tables.h"
#include "utils/timeout.h"

#if PG_VERSION_NUM >= 160000
#include "nodes/queryjumble.h"
#include "varatt.h"
#else
#include "utils/queryjumble.h"
#endif
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#endif

#include "border/vocabulary.h"

/* We hide our symbols, and 15 does not mark the ones that the server looks up. */
#if PG_VERSION_NUM < 160000
#undef PGDLLEXPORT
#define PGDLLEXPORT __attribute__((visibility("default")))
#endif
#define SQL_FUNCTION(name)                                                                         \
    extern PGDLLEXPORT Datum name(PG_FUNCTION_ARGS);                                               \
    PG_FUNCTION_INFO_V1(name);                                                                     \
    Datum name(PG_FUNCTION_ARGS)

#if PG_VERSION_NUM >= 180000
#define EXECUTE_ONCE_PARAMETER
#define EXECUTE_ONCE(value)
#else
#define EXECUTE_ONCE_PARAMETER , bool execute_once
#define EXECUTE_ONCE(value) , value
#endif

#if PG_VERSION_NUM >= 170000
#define COMPAT_F_RANDOM F_RANDOM_
#else
#define COMPAT_F_RANDOM F_RANDOM
#endif

static inline bool compat_has_virtual_columns(TupleDesc columns) {
#if PG_VERSION_NUM >= 180000
    return columns->constr != NULL && columns->constr->has_generated_virtual;
#else
    return false;
#endif
}

static inline double compat_read_ms(const BufferUsage *usage) {
#if PG_VERSION_NUM >= 170000
    return INSTR_TIME_GET_MILLISEC(usage->shared_blk_read_time);
#else
    return INSTR_TIME_GET_MILLISEC(usage->blk_read_time);
#endif
}

/* What Gather Merge has read ahead from one worker. 15 to 18 keep this layout, in no header. */
typedef struct CompatWorkerRows {
    MinimalTuple *all;
    int count;
    int taken;
    bool has_finished;
} CompatWorkerRows;

static inline CompatWorkerRows *compat_worker_rows(const GatherMergeState *merge, int worker) {
    return (CompatWorkerRows *)merge->gm_tuple_buffers + worker;
}

/* The part of a wait_event_info that is one of PG_WAIT_*, for which not every version has a name.
 */
#define WAIT_CLASS_BITS 0xFF000000U

/* Before 18 the planner shuns a node by adding this to its cost. A real cost can be as high as
 * stock's figure, so we plan rivals with our own. */
#define STOCK_DISABLE_COST 1e10
#define FORBIDDEN_COST 1e30

/* The planner used this node although it was told not to, so the plan's cost is no estimate. */
static inline bool compat_is_disabled(const Plan *plan, bool forbidden_by_user) {
#if PG_VERSION_NUM >= 180000
    return plan->disabled_nodes > 0 || plan->total_cost >= FORBIDDEN_COST;
#else
    return plan->total_cost >= (forbidden_by_user ? STOCK_DISABLE_COST : FORBIDDEN_COST);
#endif
}

static inline bool compat_check_permissions(PlannedStmt *stmt, bool raise) {
#if PG_VERSION_NUM >= 160000
    return ExecCheckPermissions(stmt->rtable, stmt->permInfos, raise);
#else
    return ExecCheckRTPerms(stmt->rtable, raise);
#endif
}

/* For a plan whose permissions have been checked. */
static inline void compat_forget_permissions(PlannedStmt *stmt) {
    ListCell *cell;

#if PG_VERSION_NUM >= 160000
    stmt->permInfos = NIL;
    foreach (cell, stmt->rtable)
        lfirst_node(RangeTblEntry, cell)->perminfoindex = 0;
#else
    foreach (cell, stmt->rtable)
        lfirst_node(RangeTblEntry, cell)->requiredPerms = 0;
#endif
}

static inline void compat_share_range_table(Query *to, const Query *from) {
    to->rtable = from->rtable;
#if PG_VERSION_NUM >= 160000
    to->rteperminfos = from->rteperminfos;
#endif
}

/* 18 has a range table entry stand for the grouping keys, which only grouping sets need. */
static inline void compat_ungroup(Query *query) {
#if PG_VERSION_NUM >= 180000
    ListCell *cell;

    if (!query->hasGroupRTE)
        return;
    query->targetList = (List *)flatten_group_exprs(NULL, query, (Node *)query->targetList);
    query->havingQual = flatten_group_exprs(NULL, query, query->havingQual);
    query->hasGroupRTE = false;
    foreach (cell, query->rtable)
        if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_GROUP)
            *lfirst_node(RangeTblEntry, cell) = (RangeTblEntry){
                T_RangeTblEntry, .eref = makeAlias("*RESULT*", NIL), .rtekind = RTE_RESULT};
#endif
}

static inline void compat_copy_row_counts(EState *to, const EState *from) {
    to->es_processed = from->es_processed;
#if PG_VERSION_NUM >= 160000
    to->es_total_processed = from->es_total_processed;
#endif
}

/* The view that the rewriter replaced with this subquery, or InvalidOid. */
static inline Oid compat_expanded_view(const RangeTblEntry *subquery) {
#if PG_VERSION_NUM >= 160000
    return subquery->relid;
#else
    const List *inner = subquery->subquery->rtable;
    const RangeTblEntry *old = inner != NIL ? linitial(inner) : NULL;

    return old != NULL && old->rtekind == RTE_RELATION && old->relkind == RELKIND_VIEW ? old->relid
                                                                                       : InvalidOid;
#endif
}

#if PG_VERSION_NUM < 160000
static inline void compat_strip_pruning(Plan *plan) {
    List *children = NIL;
    ListCell *cell;

    if (plan == NULL)
        return;
    check_stack_depth();
    if (IsA(plan, Append)) {
        ((Append *)plan)->part_prune_info = NULL;
        children = ((Append *)plan)->appendplans;
    } else if (IsA(plan, MergeAppend)) {
        ((MergeAppend *)plan)->part_prune_info = NULL;
        children = ((MergeAppend *)plan)->mergeplans;
    } else if (IsA(plan, CustomScan)) {
        children = ((CustomScan *)plan)->custom_plans;
    } else if (IsA(plan, SubqueryScan)) {
        compat_strip_pruning(((SubqueryScan *)plan)->subplan);
    }
    foreach (cell, children)
        compat_strip_pruning(lfirst(cell));
    compat_strip_pruning(plan->lefttree);
    compat_strip_pruning(plan->righttree);
}
#endif

/* For a plan that is only explained. Returns the flags to start it with. */
static inline int compat_skip_pruning(QueryDesc *desc) {
#if PG_VERSION_NUM >= 160000
    return EXEC_FLAG_EXPLAIN_GENERIC;
#else
    ListCell *cell;

    desc->plannedstmt = copyObject(desc->plannedstmt);
    compat_strip_pruning(desc->plannedstmt->planTree);
    foreach (cell, desc->plannedstmt->subplans)
        compat_strip_pruning(lfirst(cell));
    return 0;
#endif
}

static inline bool compat_can_set_role(Oid member, Oid role) {
#if PG_VERSION_NUM >= 160000
    return member_can_set_role(member, role);
#else
    return is_member_of_role(member, role);
#endif
}

static inline bool compat_holds_lock(const LOCKTAG *tag, LOCKMODE mode) {
#if PG_VERSION_NUM >= 170000
    return LockHeldByMe(tag, mode, false);
#else
    return LockHeldByMe(tag, mode);
#endif
}

static inline TypeName *compat_type_name(const char *text) {
#if PG_VERSION_NUM >= 160000
    return typeStringToTypeName(text, NULL);
#else
    return typeStringToTypeName(text);
#endif
}

/* The timeout that will end the statement first; false if none will. */
static inline bool compat_next_timeout(TimeoutId *timeout) {
    bool is_set = get_timeout_active(*timeout = STATEMENT_TIMEOUT);

#if PG_VERSION_NUM >= 170000
    if (get_timeout_active(TRANSACTION_TIMEOUT) &&
        (!is_set ||
         get_timeout_finish_time(TRANSACTION_TIMEOUT) < get_timeout_finish_time(*timeout))) {
        *timeout = TRANSACTION_TIMEOUT;
        is_set = true;
    }
#endif
    return is_set;
}

/* 0 if there is none. */
static inline TimestampTz compat_transaction_deadline(void) {
#if PG_VERSION_NUM >= 170000
    return TransactionTimeout > 0 ? get_timeout_finish_time(TRANSACTION_TIMEOUT) : 0;
#else
    return 0;
#endif
}

static inline List *compat_merge_conditions(const ModifyTable *write) {
#if PG_VERSION_NUM >= 170000
    return write->mergeJoinConditions;
#else
    return NIL;
#endif
}

/* Of SQL/JSON, which has nodes of its own. */
static inline bool compat_is_json_call(const Node *node) {
#if PG_VERSION_NUM >= 170000
    return IsA(node, JsonConstructorExpr) || IsA(node, JsonExpr);
#elif PG_VERSION_NUM >= 160000
    return IsA(node, JsonConstructorExpr);
#else
    return false;
#endif
}

static inline AclResult compat_function_aclcheck(Oid function, Oid role, AclMode mode) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ProcedureRelationId, function, role, mode);
#else
    return pg_proc_aclcheck(function, role, mode);
#endif
}

static inline void compat_jumble(Query *query, const char *source) {
#if PG_VERSION_NUM >= 160000
    JumbleQuery(query);
#else
    JumbleQuery(query, source);
#endif
}

/* Sorted by name. */
static inline struct config_generic **compat_guc_variables(int *count) {
#if PG_VERSION_NUM >= 160000
    return get_guc_variables(count);
#else
    /* 15 hands out its own array, which moves when a placeholder is added. */
    *count = GetNumConfigOptions();
    Size size = *count * sizeof(struct config_generic *);
    return memcpy(palloc(size), get_guc_variables(), size);
#endif
}

/* It must exist. */
static inline const struct config_generic *compat_find_setting(const char *name) {
#if PG_VERSION_NUM >= 160000
    return find_option(name, false, false, ERROR);
#else
    struct config_generic **variable = get_guc_variables();

    while (strcmp((*variable)->name, name) != 0)
        variable++;
    return *variable;
#endif
}

/* What EXPLAIN does for one query when no hook is set. */
static inline void compat_explain_one_query(Query *query, int cursor_options, IntoClause *into,
                                            ExplainState *es, const char *source,
                                            ParamListInfo params, QueryEnvironment *environment) {
#if PG_VERSION_NUM >= 170000
    standard_ExplainOneQuery(query, cursor_options, into, es, source, params, environment);
#else
    BufferUsage before = pgBufferUsage;
    BufferUsage used = {0};
    instr_time start;
    instr_time duration;

    INSTR_TIME_SET_CURRENT(start);
    PlannedStmt *plan = pg_plan_query(query, source, cursor_options, params);
    INSTR_TIME_SET_CURRENT(duration);
    INSTR_TIME_SUBTRACT(duration, start);
    BufferUsageAccumDiff(&used, &pgBufferUsage, &before);
    ExplainOnePlan(plan, into, es, source, params, environment, &duration,
                   es->buffers ? &used : NULL);
#endif
}
