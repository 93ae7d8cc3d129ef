#include "shim/advice/plan_advice.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/partition.h"
#include "parser/parsetree.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "border/advice.h"
#include "shim/base/catalog.h"
#include "shim/base/settings.h"
#include "shim/plan/plan_columns.h"
#include "shim/safety/rescans.h"

static Oid table_of(const PlannedStmt *stmt, const Plan *scan) {
    return rt_fetch(((const Scan *)scan)->scanrelid, stmt->rtable)->relid;
}

static Advice *on_habit(const PlannedStmt *stmt, const Description *counted, int at) {
    const MarginSettings core = settings_for_core();
    const MarginNode *node = &counted->nodes[at];
    const MarginHabit habit = margin_habit_of(&core, &counted->plan, at);

    if (habit == MARGIN_JUST_SPILLS)
        return advice_new(
            "work_mem", InvalidOid,
            psprintf("A %s only just outgrows work_mem. SET LOCAL work_mem = '%.0fMB' for this "
                     "statement would keep it in memory.",
                     node->kind == MARGIN_HASH ? "hash" : "sort",
                     ceil(margin_work_mem_needed(&core, node) / (1024 * 1024))),
            NULL);
    if (habit != MARGIN_SCANS_PER_ROW)
        return NULL;

    const Oid table = table_of(stmt, counted->sources[at]);

    return advice_new("subquery per row", table,
                      psprintf("A subquery scans %s for each row. Index the columns that it is "
                               "correlated by, or write it as a join.",
                               advice_table_name(table)),
                      NULL);
}

/* The column of this partition that its table is partitioned by, or 0. */
static AttrNumber partition_key_in(Oid partition, Oid *table) {
    *table = get_rel_relispartition(partition) ? get_partition_parent(partition, true) : InvalidOid;

    Relation parent = OidIsValid(*table) ? RelationIdGetRelation(*table) : NULL;

    if (parent == NULL)
        return 0;

    const AttrNumber key = get_partition_col_attnum(RelationGetPartitionKey(parent), 0);

    RelationClose(parent);
    return key > 0 ? get_attnum(partition, get_attname(*table, key, false)) : 0;
}

static bool joins_by(const PlannedStmt *stmt, const Plan *join, const Node *column) {
    List *clauses = IsA(join, HashJoin) ? ((const HashJoin *)join)->hashclauses
                                        : ((const MergeJoin *)join)->mergeclauses;
    ListCell *cell;

    foreach (cell, (List *)plan_expression(stmt, join, (Node *)clauses))
        if (IsA(lfirst(cell), OpExpr) && list_member(((OpExpr *)lfirst(cell))->args, column))
            return true;
    return false;
}

/* The join reads every partition, for so few rows that they could match only some. */
static Advice *on_unpruned_join(const PlannedStmt *stmt, const Description *counted, int at) {
    const MarginNode *side = &counted->nodes[at];
    const Plan *join = side->parent >= 0 ? counted->sources[side->parent] : NULL;

    if (join == NULL || side->link > MARGIN_INNER ||
        (!IsA(join, HashJoin) && !IsA(join, MergeJoin)))
        return NULL;

    const Plan *scan = side->link == MARGIN_INNER ? join->lefttree : join->righttree;
    int partitions = 0;
    Oid table;

    for (; scan != NULL && !plan_scans_table(scan); scan = plan_input(stmt, scan))
        partitions += IsA(scan, Append) ? list_length(((const Append *)scan)->appendplans) : 0;
    if (scan == NULL || side->loops == 0 ||
        partitions <= 2 * Max(1, side->actual_rows / side->loops))
        return NULL;

    const AttrNumber key = partition_key_in(table_of(stmt, scan), &table);

    if (key == 0 || !joins_by(stmt, join, plan_table_column(stmt, (const Scan *)scan, key)))
        return NULL;
    return advice_new("partition key from a join", table,
                      psprintf("The partition key %s of %s comes from a join, so all %d partitions "
                               "are read. Compare it with a constant or a scalar subquery.",
                               quote_identifier(get_attname(table_of(stmt, scan), key, false)),
                               advice_table_name(table), partitions),
                      NULL);
}

static Advice *on_partitioned_table(const RangeTblEntry *rte) {
    if (rte->rtekind != RTE_RELATION || rte->relkind != RELKIND_PARTITIONED_TABLE ||
        get_rel_relispartition(rte->relid) || table_tuples(rte->relid) >= 0)
        return NULL;
    return advice_new("stale statistics", rte->relid,
                      psprintf("The partitioned table %s has never been analyzed, and autovacuum "
                               "will not do it.",
                               advice_table_name(rte->relid)),
                      psprintf("ANALYZE %s;", advice_table_name(rte->relid)));
}

static Advice *on_rescanned_target(PlannedStmt *stmt) {
    if (stmt->resultRelations == NIL || !plan_rescans_target(stmt))
        return NULL;

    const Oid table = rt_fetch(linitial_int(stmt->resultRelations), stmt->rtable)->relid;

    return advice_new("rescans its target", table,
                      psprintf("The statement scans %s for each row, past all that it has written "
                               "there. To skip rows that exist, write ON CONFLICT DO NOTHING.",
                               advice_table_name(table)),
                      NULL);
}

static List *with_new(List *all, Advice *advice) {
    ListCell *cell;

    foreach (cell, advice != NULL ? all : NIL)
        if (strcmp(((Advice *)lfirst(cell))->text, advice->text) == 0)
            return all;
    return advice != NULL ? lappend(all, advice) : all;
}

List *plan_advice(PlannedStmt *stmt, const Description *counted) {
    List *all = with_new(NIL, on_rescanned_target(stmt));
    ListCell *cell;

    for (int at = 0; at < counted->plan.node_count; at++)
        all = with_new(with_new(all, on_habit(stmt, counted, at)),
                       on_unpruned_join(stmt, counted, at));
    foreach (cell, stmt->rtable)
        all = with_new(all, on_partitioned_table(lfirst(cell)));
    return all;
}
