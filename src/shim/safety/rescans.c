#include "shim/safety/rescans.h"

#include "catalog/partition.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "shim/base/node_tree.h"
#include "shim/base/plan_tree.h"
#include "shim/plan/index_names.h"
#include "shim/plan/plan_columns.h"
#include "shim/plan/scan_statistics.h"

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

static bool is_handed_in(Node *node, void *context) {
    return IsA(node, Param) && ((Param *)node)->paramkind == PARAM_EXEC;
}

static bool has_parameter(const List *conditions) {
    return node_tree_any(conditions, is_handed_in, NULL, 0);
}

static bool looks_up_unique_key(const Scan *scan) {
    const Oid index = plan_tree_index(&scan->plan);
    const int columns = OidIsValid(index) ? index_unique_columns(index) : 0;

    return columns > 0 && list_length(scan_indexed_clauses(scan)) >= columns;
}

typedef struct Place {
    bool is_repeated;
    bool is_filtered;    /* a join above tests its rows */
    bool keys_may_recur; /* among the rows that are written */
} Place;

static bool reads_too_much(const Scan *scan, Place place) {
    return !looks_up_unique_key(scan) &&
           (!has_parameter(scan_indexed_clauses(scan)) || place.is_filtered ||
            place.keys_may_recur || has_parameter(scan->plan.qual));
}

static bool rescans(const PlannedStmt *stmt, Plan *plan, Place place) {
    ListCell *cell;

    if (plan == NULL)
        return false;
    if (plan_scans_table(plan))
        return place.is_repeated && scans_target(stmt, plan) && reads_too_much((Scan *)plan, place);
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
