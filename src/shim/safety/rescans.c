#include "shim/safety/rescans.h"

#include "access/htup_details.h"
#include "catalog/partition.h"
#include "catalog/pg_index.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "shim/base/plan_tree.h"
#include "shim/plan/plan_columns.h"

static bool scans_target(const PlannedStmt *stmt, const Plan *plan) {
    const Oid table = rt_fetch(((const Scan *)plan)->scanrelid, stmt->rtable)->relid;
    /* An insert names only the table that routes its rows. */
    const List *parents = get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL;
    ListCell *cell;

    foreach (cell, stmt->resultRelations)
        if (rt_fetch(lfirst_int(cell), stmt->rtable)->relid == table ||
            list_member_oid(parents, rt_fetch(lfirst_int(cell), stmt->rtable)->relid))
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

typedef struct Place {
    bool is_repeated;
    bool is_filtered;    /* a join above tests its rows */
    bool keys_may_recur; /* among the rows that are written */
} Place;

static bool reads_too_much(const Plan *plan, Place place) {
    return !IsA(plan, TidScan) && !looks_up_unique_key(plan) &&
           (!has_parameter((Node *)index_conditions(plan), NULL) || place.is_filtered ||
            place.keys_may_recur || has_parameter((Node *)plan->qual, NULL));
}

static bool rescans(const PlannedStmt *stmt, Plan *plan, Place place) {
    ListCell *cell;

    if (plan == NULL)
        return false;
    if (plan_scans_table(plan))
        return place.is_repeated && scans_target(stmt, plan) && reads_too_much(plan, place);
    /* These keep their input, unless it depends on the row. */
    if ((IsA(plan, Material) || IsA(plan, Hash) || IsA(plan, Sort)) && bms_is_empty(plan->extParam))
        place.is_repeated = false;
    foreach (cell, plan_tree_members(plan))
        if (rescans(stmt, lfirst(cell), place))
            return true;
    if (IsA(plan, SubqueryScan))
        return rescans(stmt, ((SubqueryScan *)plan)->subplan, place);

    const Place inner = IsA(plan, NestLoop)
                            ? (Place){true, ((Join *)plan)->joinqual != NIL, place.keys_may_recur}
                            : place;

    return rescans(stmt, plan->lefttree, place) || rescans(stmt, plan->righttree, inner);
}

static bool inserts(const Plan *plan) {
    const CmdType operation = plan != NULL && IsA(plan, ModifyTable)
                                  ? ((const ModifyTable *)plan)->operation
                                  : CMD_SELECT;

    return operation == CMD_INSERT || operation == CMD_MERGE;
}

static bool any_part_rescans(PlannedStmt *stmt, bool keys_may_recur) {
    ListCell *cell;

    foreach (cell,
             stmt->resultRelations != NIL ? lcons(stmt->planTree, list_copy(stmt->subplans)) : NIL)
        if (rescans(stmt, lfirst(cell),
                    (Place){.keys_may_recur = keys_may_recur && inserts(lfirst(cell))}))
            return true;
    return false;
}

bool plan_rescans_target(PlannedStmt *stmt) {
    return any_part_rescans(stmt, false);
}

bool plan_may_rescan_target(PlannedStmt *stmt) {
    return any_part_rescans(stmt, true);
}
