#include "shim/statement/key_lookup.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "optimizer/optimizer.h"
#include "storage/bufmgr.h"
#include "tcop/pquery.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "border/attention.h"
#include "shim/base/catalog_changes.h"
#include "shim/base/node_tree.h"
#include "shim/base/settings.h"
#include "shim/statement/outgrown.h"

#define CACHE_SLOTS 256
#define SIZE_SLOTS 64
#define RUNS_PER_LOOK 64
#define MICROSECONDS_PER_LOOK 100000
#define LOOKUP_PAGES 4

typedef struct Known {
    uint64 signature; /* of a table and the conditions on it */
    uint64 read_at;   /* a moment of catalog_changes_now() */
    KeyLookup kind;
} Known;

typedef struct SmallTable {
    Oid relid;
    int runs;
    TimestampTz seen_at;
} SmallTable;

static Known cache[CACHE_SLOTS];
static SmallTable small_tables[SIZE_SLOTS];

/* The column of a condition "column operator value", or 0. */
static AttrNumber compared_column(const Node *condition) {
    if (!IsA(condition, OpExpr) || list_length(((OpExpr *)condition)->args) != 2)
        return 0;

    const Node *left = node_unlabelled(linitial(((OpExpr *)condition)->args));
    const Node *right = node_unlabelled(lsecond(((OpExpr *)condition)->args));

    return IsA(left, Var) && (IsA(right, Const) || IsA(right, Param)) ? ((Var *)left)->varattno : 0;
}

/* How many of the index's key columns the conditions name, and how many they fix. */
static int named_columns(Relation index, const List *conditions, int *fixed) {
    int named = 0;
    ListCell *cell;

    *fixed = 0;
    for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++) {
        foreach (cell, conditions) {
            const OpExpr *condition = lfirst(cell);

            if (compared_column(lfirst(cell)) != index->rd_index->indkey.values[i])
                continue;
            named++;
            *fixed += index->rd_rel->relam == BTREE_AM_OID &&
                      condition->inputcollid == index->rd_indcollation[i] &&
                      get_op_opfamily_strategy(condition->opno, index->rd_opfamily[i]) ==
                          BTEqualStrategyNumber;
            break;
        }
    }
    return named;
}

/* With a key of several columns, an index on only some of them is a rival. */
static bool fixes_a_key(Relation table, const List *conditions) {
    const int count = list_length(conditions);
    bool has_key = false;
    bool has_rival = false;
    ListCell *cell;

    foreach (cell, RelationGetIndexList(table)) {
        Relation index = RelationIdGetRelation(lfirst_oid(cell)); /* a lock could make us wait */
        int fixed;

        if (index == NULL)
            continue;

        const int named = named_columns(index, conditions, &fixed);

        has_key |= index->rd_index->indisunique && index->rd_index->indisvalid && fixed == count &&
                   fixed == IndexRelationGetNumberOfKeyAttributes(index) &&
                   RelationGetIndexPredicate(index) == NIL;
        has_rival |= named > 0 && named < count;
        RelationClose(index);
    }
    return has_key && !has_rival;
}

static pg_noinline Known examine(Oid relid, const List *conditions, uint64 signature) {
    Known known = {signature, catalog_changes_now()};
    Relation table = RelationIdGetRelation(relid);

    if (table == NULL)
        return known;
    if (!table->rd_rel->relhassubclass && !table->rd_rel->relrowsecurity &&
        !table->rd_rel->relhasrules && fixes_a_key(table, conditions))
        known.kind = table->rd_rel->relpages >= FEWEST_PAGES ? KEY_LOOKUP : KEY_LOOKUP_WHILE_SMALL;
    RelationClose(table);
    return known;
}

pg_attribute_hot KeyLookup key_lookup_of(const Query *query, ParamListInfo params) {
    if (list_length(query->rtable) != 1 || query->jointree->quals == NULL || query->hasSubLinks ||
        query->hasAggs || query->cteList != NIL || query->sortClause != NIL || !enable_indexscan ||
        settings.explain)
        return NO_KEY_LOOKUP;

    const RangeTblEntry *rte = linitial(query->rtable);
    Node *quals = query->jointree->quals;
    const List only = {T_List, 1, 1, &(ListCell){quals}};
    const List *conditions = IsA(quals, BoolExpr) && ((BoolExpr *)quals)->boolop == AND_EXPR
                                 ? ((BoolExpr *)quals)->args
                                 : &only;
    uint64 signature = rte->relid;
    bool has_parameter = false;
    ListCell *cell;

    if (rte->relkind != RELKIND_RELATION || rte->tablesample != NULL)
        return NO_KEY_LOOKUP;
    foreach (cell, conditions) {
        const AttrNumber column = compared_column(lfirst(cell));
        const OpExpr *condition = lfirst(cell);

        if (column <= 0)
            return NO_KEY_LOOKUP;
        has_parameter |= IsA(node_unlabelled(lsecond(condition->args)), Param);
        signature = (signature + ((uint64)condition->opno << 32 | condition->inputcollid)) *
                        UINT64CONST(0x9E3779B97F4A7C15) +
                    column;
    }

    const MarginSettings core = settings_for_core();
    Known *known = &cache[(signature >> 32 ^ signature) % CACHE_SLOTS];

    if (known->signature != signature || known->read_at != catalog_changes_now())
        *known = examine(rte->relid, conditions, signature);
    if (known->kind == NO_KEY_LOOKUP || !margin_is_cheap(&core, LOOKUP_PAGES * random_page_cost))
        return NO_KEY_LOOKUP;

    const bool may_be_cached = params == NULL && (has_parameter || ActivePortal != NULL);

    return may_be_cached ? known->kind : KEY_LOOKUP;
}

static pg_noinline bool is_small(Oid relid) {
    Relation table = RelationIdGetRelation(relid); /* the plan cache has locked it */

    if (table == NULL)
        return false;

    const BlockNumber pages = RelationGetNumberOfBlocks(table);

    RelationClose(table);
    return pages < FEWEST_PAGES;
}

/* Its size takes a system call, so an answer lasts for a moment. */
pg_attribute_hot bool key_lookup_is_still_small(const PlannedStmt *stmt) {
    const Oid relid = linitial_node(RangeTblEntry, stmt->rtable)->relid;
    const TimestampTz now = GetCurrentStatementStartTimestamp();
    SmallTable *seen = &small_tables[relid % SIZE_SLOTS];

    if (seen->relid != relid || ++seen->runs >= RUNS_PER_LOOK ||
        now - seen->seen_at >= MICROSECONDS_PER_LOOK)
        *seen = (SmallTable){is_small(relid) ? relid : InvalidOid, 0, now};
    return seen->relid == relid;
}
