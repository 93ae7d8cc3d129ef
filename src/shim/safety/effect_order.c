#include "shim/safety/effect_order.h"

#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "shim/base/plan_effects.h"
#include "shim/base/plan_tree.h"
#include "shim/safety/dequeue.h"
#include "shim/safety/row_order.h"

typedef struct Effect {
    uint64 identity; /* the same in each plan of a statement */
    MarginOrder order;
} Effect;

static bool has_effect(Oid function, void *context) {
    return func_volatile(function) == PROVOLATILE_VOLATILE && function != F_CLOCK_TIMESTAMP &&
           function != F_TIMEOFDAY && function != COMPAT_F_RANDOM &&
           function != F_GEN_RANDOM_UUID && function != F_PG_SLEEP;
}

static bool calls_for_effect(Node *node, void *context) {
    return node != NULL &&
           (IsA(node, NextValueExpr) || check_functions_in_node(node, has_effect, context) ||
            expression_tree_walker(node, calls_for_effect, context));
}

static bool node_calls_for_effect(const Plan *plan) {
    return calls_for_effect((Node *)plan->targetlist, NULL) ||
           calls_for_effect((Node *)plan->qual, NULL);
}

static bool tree_calls_for_effect(Plan **root) {
    ListCell *cell;

    foreach (cell, plan_tree_places(root))
        if (node_calls_for_effect(*(Plan **)lfirst(cell)))
            return true;
    return false;
}

/* A foreign key is a trigger, and a partition may have keys and triggers of its own. */
static bool takes_rows_in_any_order(Oid relid) {
    Relation table = RelationIdGetRelation(relid);
    ListCell *cell;

    if (table == NULL)
        return false;

    bool takes = table->rd_rel->relkind == RELKIND_RELATION && table->trigdesc == NULL;

    foreach (cell, RelationGetIndexList(table)) {
        Relation index = RelationIdGetRelation(lfirst_oid(cell)); /* a lock could make us wait */

        takes &= index != NULL && !index->rd_index->indisunique && !index->rd_index->indisexclusion;
        if (index != NULL)
            RelationClose(index);
    }
    RelationClose(table);
    return takes;
}

static const RangeTblEntry *target_of(const PlannedStmt *stmt, const ModifyTable *write) {
    return rt_fetch(write->rootRelation ?: write->nominalRelation, stmt->rtable);
}

static bool write_needs_order(Query *query, const PlannedStmt *stmt, ModifyTable *write) {
    const Oid target = target_of(stmt, write)->relid;

    if (write->operation != CMD_INSERT)
        return !dequeues_from(query, target);
    return !takes_rows_in_any_order(target) || tree_calls_for_effect(&write->plan.lefttree);
}

/* The LockRows under a LIMIT of one row, or under one that takes whichever rows come first. */
static List *unordered_locks(List *places, bool has_order_by) {
    List *locks = NIL;
    ListCell *cell;

    foreach (cell, places) {
        const Limit *limit = *(Limit **)lfirst(cell);

        if (IsA(limit, Limit) &&
            (!has_order_by || (plan_takes_at_most(&limit->plan, 1) && limit->limitOffset == NULL)))
            locks = lappend(locks, limit->plan.lefttree);
    }
    return locks;
}

static List *with_effect(List *effects, uint64 identity, MarginOrder order) {
    Effect *effect = palloc(sizeof *effect);

    *effect = (Effect){identity, order};
    return lappend(effects, effect);
}

static uint64 lock_identity(const LockRows *locks) {
    return (uint64)T_LockRows << 32 | ((const PlanRowMark *)linitial(locks->rowMarks))->rowmarkId;
}

static List *ordered_effects(Query *query, PlannedStmt *stmt, bool has_order_by) {
    List *places = plan_tree_all_places(stmt);
    List *unordered = unordered_locks(places, has_order_by);
    List *effects = NIL;
    bool follows_result = false;
    uint64 writes = 0;
    ListCell *cell;

    foreach (cell, places) {
        Plan *plan = *(Plan **)lfirst(cell);

        writes += IsA(plan, ModifyTable);
        if (IsA(plan, ModifyTable) && write_needs_order(query, stmt, (ModifyTable *)plan)) {
            effects = with_effect(effects, writes,
                                  row_order_of(stmt, plan->lefttree, has_order_by, false));
        } else if (IsA(plan, LockRows) && !plan_locks_without_waiting(plan)) {
            if (!list_member_ptr(unordered, plan))
                effects = with_effect(effects, lock_identity((LockRows *)plan),
                                      row_order_of(stmt, plan->lefttree, has_order_by, false));
            /* With a parameter besides its own, it may run for each row of the query around it. */
            follows_result |= plan != stmt->planTree && plan != stmt->planTree->lefttree &&
                              bms_num_members(plan->lefttree->extParam) > 1;
        }
        follows_result |= !plan_writes(stmt) && node_calls_for_effect(plan);
    }
    return follows_result
               ? with_effect(effects, 0, row_order_of(stmt, stmt->planTree, has_order_by, false))
               : effects;
}

static uint32 risks_to(const Effect *stocks, const List *rivals) {
    uint32 risks = 0;
    ListCell *cell;

    foreach (cell, rivals) {
        const Effect *own = lfirst(cell);

        if (own->identity != stocks->identity)
            continue;
        if (!margin_keeps_order(&stocks->order, &own->order))
            risks = MARGIN_REORDERS;
        else if (own->order.passes_hash_join && !stocks->order.passes_hash_join &&
                 stocks->order.count > 0 && stocks->order.terms[0].kind != MARGIN_BY_CHANCE)
            return MARGIN_NEEDS_ONE_BATCH;
        else
            return 0;
    }
    return risks;
}

uint32 effect_order_risks(Query *query, PlannedStmt *rival, PlannedStmt *planners,
                          bool has_order_by) {
    const List *stocks = ordered_effects(query, planners, has_order_by);
    const List *rivals = stocks != NIL ? ordered_effects(query, rival, has_order_by) : NIL;
    uint32 risks = 0;
    ListCell *cell;

    foreach (cell, stocks)
        risks |= risks_to(lfirst(cell), rivals);
    return risks;
}
