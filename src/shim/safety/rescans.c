#include "shim/safety/rescans.h"

#include "access/htup_details.h"
#include "catalog/pg_index.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/syscache.h"

#include "shim/base/plan_tree.h"
#include "shim/plan/plan_columns.h"

static bool scans_target(const PlannedStmt *stmt, const Plan *plan) {
    const Oid table = rt_fetch(((const Scan *)plan)->scanrelid, stmt->rtable)->relid;
    ListCell *cell;

    foreach (cell, stmt->resultRelations)
        if (rt_fetch(lfirst_int(cell), stmt->rtable)->relid == table)
            return true;
    return false;
}

static List *index_conditions(const Plan *plan) {
    return IsA(plan, IndexScan)        ? ((const IndexScan *)plan)->indexqual
           : IsA(plan, IndexOnlyScan)  ? ((const IndexOnlyScan *)plan)->indexqual
           : IsA(plan, BitmapHeapScan) ? ((const BitmapHeapScan *)plan)->bitmapqualorig
                                       : NIL;
}

static bool has_parameter(Node *node, void *context) {
    return node != NULL &&
           (IsA(node, Param) ? ((Param *)node)->paramkind == PARAM_EXEC
                             : expression_tree_walker(node, has_parameter, context));
}

static bool looks_up_unique_key(const Plan *plan) {
    const Oid index = plan_tree_index(plan);
    HeapTuple tuple = OidIsValid(index) ? SearchSysCache1(INDEXRELID, index) : NULL;

    if (tuple == NULL)
        return false;

    const Form_pg_index form = (Form_pg_index)GETSTRUCT(tuple);
    const bool does = form->indisunique && list_length(index_conditions(plan)) >= form->indnkeyatts;

    ReleaseSysCache(tuple);
    return does;
}

/* is_filtered: a join above tests its rows. */
static bool reads_too_much(const Plan *plan, bool is_filtered) {
    return !IsA(plan, TidScan) && !looks_up_unique_key(plan) &&
           (!has_parameter((Node *)index_conditions(plan), NULL) || is_filtered ||
            has_parameter((Node *)plan->qual, NULL));
}

static bool rescans(const PlannedStmt *stmt, Plan *plan, bool is_repeated, bool is_filtered) {
    ListCell *cell;

    if (plan == NULL)
        return false;
    if (plan_scans_table(plan))
        return is_repeated && scans_target(stmt, plan) && reads_too_much(plan, is_filtered);
    /* These keep their input, unless it depends on the row. */
    if ((IsA(plan, Material) || IsA(plan, Hash) || IsA(plan, Sort)) && bms_is_empty(plan->extParam))
        is_repeated = false;
    foreach (cell, plan_tree_members(plan))
        if (rescans(stmt, lfirst(cell), is_repeated, is_filtered))
            return true;
    if (IsA(plan, SubqueryScan))
        return rescans(stmt, ((SubqueryScan *)plan)->subplan, is_repeated, is_filtered);

    const bool loops = IsA(plan, NestLoop);

    return rescans(stmt, plan->lefttree, is_repeated, is_filtered) ||
           rescans(stmt, plan->righttree, is_repeated || loops,
                   loops ? ((Join *)plan)->joinqual != NIL : is_filtered);
}

bool plan_rescans_target(PlannedStmt *stmt) {
    return stmt->resultRelations != NIL && rescans(stmt, stmt->planTree, false, false);
}
