/* An order is a list of terms, each of which parts the rows that the earlier ones leave equal. The
 * list ends where no two rows are left equal, so it is empty for a single row. */
#include "shim/safety/row_order.h"

#include "access/htup_details.h"
#include "access/stratnum.h"
#include "catalog/pg_am.h"
#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "shim/base/plan_tree.h"
#include "shim/base/timescale.h"
#include "shim/plan/plan_columns.h"
#include "shim/plan/spellings.h"
#include "shim/statement/statement.h"

/* A CTE is read again for each scan of it, which in a chain of them doubles at every link. */
#define MOST_CTE_READS 1000

/* Rows are equal in it if its operator says so, under its collation. */
typedef struct Key {
    const Node *value;
    Oid equality;
    Oid collation;
} Key;

typedef struct Reader {
    const PlannedStmt *stmt;
    bool has_order_by;
    bool strict_ties;
    MarginOrderTerm *terms;
    size_t capacity;
    MarginOrder out;
    int cte_reads;
} Reader;

static void read_order(Reader *reader, const Plan *plan);

static void add_term(Reader *reader, MarginOrderKind kind, uint64 of) {
    if (reader->out.count == reader->capacity)
        reader->terms = repalloc(reader->terms, (reader->capacity *= 2) * sizeof *reader->terms);
    reader->terms[reader->out.count++] = (MarginOrderTerm){kind, of};
}

static List *with_key(List *keys, const Node *value, Oid equality, Oid collation) {
    Key *key = palloc(sizeof *key);

    *key = (Key){value, equality, collation};
    return lappend(keys, key);
}

/* Returns the keys with the new one. */
static List *add_key(Reader *reader, List *keys, const Node *value, Oid sort_operator,
                     Oid collation, bool nulls_first) {
    const char *text = nodeToString(value);

    add_term(reader, MARGIN_BY_KEY,
             hash_bytes_extended((const unsigned char *)text, (int)strlen(text),
                                 ((uint64)sort_operator << 32 | collation) * 2 + nulls_first));
    return with_key(keys, value, get_equality_op_for_ordering_op(sort_operator, NULL), collation);
}

static const RangeTblEntry *scanned(const Reader *reader, const Plan *plan) {
    return rt_fetch(((const Scan *)plan)->scanrelid, reader->stmt->rtable);
}

static uint64 relation_id(const Reader *reader, const Plan *scan) {
    return (uint64)scanned(reader, scan)->relid << 32 | statement_alias_hash(scanned(reader, scan));
}

bool plan_takes_at_most(const Plan *plan, uint64 rows) {
    const Const *count = IsA(plan, Limit) ? (Const *)((const Limit *)plan)->limitCount : NULL;

    return count != NULL && IsA(count, Const) && !count->constisnull &&
           (uint64)DatumGetInt64(count->constvalue) <= rows &&
           ((const Limit *)plan)->limitOption != LIMIT_OPTION_WITH_TIES;
}

bool plan_locks_without_waiting(const Plan *plan) {
    ListCell *cell;

    foreach (cell, IsA(plan, LockRows) ? ((const LockRows *)plan)->rowMarks : NIL) {
        const PlanRowMark *mark = lfirst(cell);

        if (mark->strength != LCS_NONE && mark->waitPolicy == LockWaitBlock)
            return false;
    }
    return IsA(plan, LockRows);
}

/* ---- Whether some keys leave no two rows equal ---- */

/* Whether rows that are equal in the keys are equal in the wanted one. Under a cast or a collation
 * that ignores case, a column has ties that its own index does not see. */
static bool includes(const List *keys, Key wanted) {
    ListCell *cell;

    foreach (cell, keys) {
        const Key *key = lfirst(cell);

        if (equal(key->value, wanted.value) &&
            equality_ops_are_compatible(key->equality, wanted.equality) &&
            (key->collation == wanted.collation || !collation_makes_ties(key->collation)))
            return true;
    }
    return false;
}

static bool is_equality(const Node *clause) {
    return IsA(clause, OpExpr) && list_length(((const OpExpr *)clause)->args) == 2 &&
           get_oprrest(((const OpExpr *)clause)->opno) == F_EQSEL &&
           get_mergejoin_opfamilies(((const OpExpr *)clause)->opno) != NIL;
}

/* The columns that have one value in all the rows of one pass of the scan. */
static List *fixed_columns(const Reader *reader, const Scan *scan) {
    List *columns = NIL;
    ListCell *cell;

    foreach (cell, plan_scan_conditions(reader->stmt, scan)) {
        if (!is_equality(lfirst(cell)))
            continue;

        const OpExpr *test = lfirst(cell);

        for (int i = 0; i < 2; i++)
            if (IsA(list_nth(test->args, i), Var) &&
                !contain_var_clause(list_nth(test->args, 1 - i)))
                columns = with_key(columns, list_nth(test->args, i), test->opno, test->inputcollid);
    }
    return columns;
}

static Oid of_index_key(HeapTuple index, AttrNumber property, int key) {
    bool is_null;

    return ((oidvector *)DatumGetPointer(SysCacheGetAttr(INDEXRELID, index, property, &is_null)))
        ->values[key];
}

static Key index_key(HeapTuple index, int key, const Node *value) {
    const Oid opclass = of_index_key(index, Anum_pg_index_indclass, key);
    const Oid type = get_opclass_input_type(opclass);

    return (Key){
        value, get_opfamily_member(get_opclass_family(opclass), type, type, BTEqualStrategyNumber),
        of_index_key(index, Anum_pg_index_indcollation, key)};
}

/* The index is the scanned table's, or one of a table that it is a partition of. */
static bool covers_unique_index(const Reader *reader, const Scan *scan, Oid index, List *keys,
                                List *fixed) {
    HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));

    if (!HeapTupleIsValid(tuple))
        return false;

    const FormData_pg_index *form = (Form_pg_index)GETSTRUCT(tuple);
    const Oid table = scanned(reader, &scan->plan)->relid;
    bool covers = form->indisunique && form->indimmediate && form->indisvalid &&
                  (index == plan_tree_index(&scan->plan) ||
                   heap_attisnull(tuple, Anum_pg_index_indpred, NULL));

    for (int i = 0; covers && i < form->indnkeyatts; i++) {
        AttrNumber number = form->indkey.values[i];

        if (number > 0 && form->indrelid != table)
            number = get_attnum(table, get_attname(form->indrelid, number, false));

        const Key column = index_key(tuple, i, plan_table_column(reader->stmt, scan, number));

        covers = number > 0 && (includes(fixed, column) ||
                                (includes(keys, column) && column_is_not_null(table, number)));
    }
    ReleaseSysCache(tuple);
    return covers;
}

static bool keys_name_row_of(const Reader *reader, Oid relid, const Scan *scan, List *keys) {
    Relation table = RelationIdGetRelation(relid);
    List *fixed = fixed_columns(reader, scan);
    ListCell *cell;

    if (table == NULL)
        return false;

    List *indexes = RelationGetIndexList(table);

    RelationClose(table);
    foreach (cell, indexes)
        if (covers_unique_index(reader, scan, lfirst_oid(cell), keys, fixed))
            return true;
    return false;
}

static bool keys_name_table_row(const Reader *reader, const Scan *scan, List *keys) {
    return keys_name_row_of(reader, scanned(reader, &scan->plan)->relid, scan, keys);
}

static bool keys_name_partitioned_row(const Reader *reader, const Plan *plan,
                                      const Bitmapset *relids, List *keys) {
    int rti;

    if (!bms_get_singleton_member(relids, &rti))
        return false;

    const RangeTblEntry *parent = rt_fetch(rti, reader->stmt->rtable);

    do
        plan = plan_input(reader->stmt, plan);
    while (plan != NULL && IsA(plan, Sort));
    return parent->rtekind == RTE_RELATION && parent->relkind == RELKIND_PARTITIONED_TABLE &&
           plan != NULL && plan_scans_table(plan) &&
           keys_name_row_of(reader, parent->relid, (const Scan *)plan, keys);
}

static bool is_join(const Plan *plan) {
    return IsA(plan, NestLoop) || IsA(plan, HashJoin) || IsA(plan, MergeJoin);
}

static bool follows_outer_side(const Join *join) {
    return join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT ||
           join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI;
}

static bool matches_once(const Join *join) {
    return join->inner_unique || join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI;
}

static bool keys_name_group(const Reader *reader, const Plan *plan, int count,
                            const AttrNumber *columns, const Oid *equalities, const Oid *collations,
                            List *keys) {
    for (int i = 0; i < count; i++)
        if (!includes(keys, (Key){plan_result_column(reader->stmt, plan->lefttree, columns[i]),
                                  equalities[i], collations[i]}))
            return false;
    return true;
}

static bool keys_name_row(Reader *reader, const Plan *plan, List *keys) {
    const Agg *agg = (const Agg *)plan;
    const Unique *unique = (const Unique *)plan;

    check_stack_depth();
    if (IsA(plan, CteScan) && ++reader->cte_reads > MOST_CTE_READS)
        return false;
    if (plan_scans_table(plan))
        return keys_name_table_row(reader, (const Scan *)plan, keys);
    if (is_join(plan))
        return follows_outer_side((const Join *)plan) &&
               keys_name_row(reader, plan->lefttree, keys) &&
               (matches_once((const Join *)plan) || keys_name_row(reader, plan->righttree, keys));
    switch (nodeTag(plan)) {
    case T_Append:
        return keys_name_partitioned_row(reader, plan, ((const Append *)plan)->apprelids, keys);
    case T_MergeAppend:
        return keys_name_partitioned_row(reader, plan, ((const MergeAppend *)plan)->apprelids,
                                         keys);
    case T_Agg:
        return agg->groupingSets == NIL && !DO_AGGSPLIT_SKIPFINAL(agg->aggsplit) &&
               keys_name_group(reader, plan, agg->numCols, agg->grpColIdx, agg->grpOperators,
                               agg->grpCollations, keys);
    case T_Unique:
        return keys_name_group(reader, plan, unique->numCols, unique->uniqColIdx,
                               unique->uniqOperators, unique->uniqCollations, keys);
    case T_CteScan:
    case T_Gather:
    case T_GatherMerge:
    case T_Group:
    case T_Hash:
    case T_IncrementalSort:
    case T_Limit:
    case T_LockRows:
    case T_Material:
    case T_Memoize:
    case T_Result:
    case T_Sort:
    case T_SubqueryScan:
    case T_WindowAgg:
        return plan_takes_at_most(plan, 1) || plan_input(reader->stmt, plan) == NULL ||
               keys_name_row(reader, plan_input(reader->stmt, plan), keys);
    default:
        return false;
    }
}

/* ---- The order of each kind of node ---- */

static bool is_fixed_key(const List *index_conditions, int key) {
    ListCell *cell;

    foreach (cell, index_conditions) {
        const Node *clause = lfirst(cell);
        const Var *column =
            is_equality(clause) ? linitial(((const OpExpr *)clause)->args)
            : IsA(clause, NullTest) && ((const NullTest *)clause)->nulltesttype == IS_NULL
                ? (Var *)((const NullTest *)clause)->arg
                : NULL;

        if (column != NULL && IsA(column, Var) && column->varattno == key + 1)
            return true;
    }
    return false;
}

/* A B-tree keeps equal keys in the order of their rows' first places in the table, which is also
 * the order of a bitmap scan. Read backward, it turns only some of them round. */
static void read_index_order(Reader *reader, const Scan *scan, const List *conditions,
                             ScanDirection direction) {
    Relation index = RelationIdGetRelation(plan_tree_index(&scan->plan));
    const bool backward = ScanDirectionIsBackward(direction);
    const int count = index != NULL && index->rd_rel->relam == BTREE_AM_OID
                          ? IndexRelationGetNumberOfKeyAttributes(index)
                          : -1;
    List *keys = NIL;
    bool names_row = false;
    int i = 0;

    for (; i < count && !names_row; i++) {
        const AttrNumber column = index->rd_index->indkey.values[i];
        const bool descends = ((index->rd_indoption[i] & INDOPTION_DESC) != 0) != backward;

        if (is_fixed_key(conditions, i))
            continue;
        if (column == 0)
            break;
        keys = add_key(reader, keys, plan_table_column(reader->stmt, scan, column),
                       get_opfamily_member(
                           index->rd_opfamily[i], index->rd_opcintype[i], index->rd_opcintype[i],
                           descends ? BTGreaterStrategyNumber : BTLessStrategyNumber),
                       index->rd_indcollation[i],
                       ((index->rd_indoption[i] & INDOPTION_NULLS_FIRST) != 0) != backward);
        names_row = keys_name_table_row(reader, scan, keys);
    }
    if (index != NULL)
        RelationClose(index);
    if (names_row)
        return;
    if (i == count && !backward && !reader->strict_ties)
        add_term(reader, MARGIN_BY_FIRST_PLACE, relation_id(reader, &scan->plan));
    else
        add_term(reader, MARGIN_BY_INDEX,
                 hash_combine64(relation_id(reader, &scan->plan),
                                (uint64)plan_tree_index(&scan->plan) * 2 + backward));
}

static void read_scan_order(Reader *reader, const Plan *plan) {
    const IndexScan *by_index = (const IndexScan *)plan;
    const IndexOnlyScan *by_index_only = (const IndexOnlyScan *)plan;

    if (IsA(plan, IndexScan))
        read_index_order(reader, &by_index->scan, by_index->indexqual, by_index->indexorderdir);
    else if (IsA(plan, IndexOnlyScan))
        read_index_order(reader, &by_index_only->scan, by_index_only->indexqual,
                         by_index_only->indexorderdir);
    else
        add_term(reader, IsA(plan, BitmapHeapScan) ? MARGIN_BY_FIRST_PLACE : MARGIN_BY_PLACE,
                 relation_id(reader, plan));
}

/* Returns whether the keys leave ties. */
static bool read_sort_keys(Reader *reader, const Plan *plan, int count, const AttrNumber *columns,
                           const Oid *operators, const Oid *collations, const bool *nulls_first) {
    List *keys = NIL;

    for (int i = 0; i < count; i++) {
        keys = add_key(reader, keys, plan_result_column(reader->stmt, plan, columns[i]),
                       operators[i], collations[i], nulls_first[i]);
        if (keys_name_row(reader, plan, keys))
            return false;
    }
    return true;
}

#define READ_SORT_KEYS(reader, plan, type)                                                         \
    read_sort_keys(reader, plan, ((const type *)(plan))->numCols,                                  \
                   ((const type *)(plan))->sortColIdx, ((const type *)(plan))->sortOperators,      \
                   ((const type *)(plan))->collations, ((const type *)(plan))->nullsFirst)

/* Only the same rows in the same order come out of a sort with their ties in the same order. */
static void read_sort_order(Reader *reader, const Plan *plan) {
    if (!READ_SORT_KEYS(reader, plan, Sort))
        return;

    const size_t ties = reader->out.count;

    add_term(reader, MARGIN_BY_SORTING, nodeTag(plan));
    read_order(reader, plan->lefttree);
    if (reader->out.count > ties + 1 && reader->terms[ties + 1].kind == MARGIN_BY_CHANCE)
        reader->terms[ties].kind = MARGIN_BY_CHANCE;
}

static void read_join_order(Reader *reader, const Plan *plan) {
    const Join *join = (const Join *)plan;

    if (!follows_outer_side(join))
        add_term(reader, MARGIN_BY_PART, (uint64)join->jointype << 32 | nodeTag(plan));
    reader->out.passes_hash_join |= IsA(plan, HashJoin);
    read_order(reader, plan->lefttree);
    if (follows_outer_side(join) &&
        (matches_once(join) || keys_name_row(reader, plan->righttree, NIL)))
        return;
    if (IsA(plan, HashJoin))
        add_term(reader, MARGIN_BY_CHANCE, 0);
    else
        read_order(reader, plan->righttree);
}

/* What is by chance within one member leaves the order of the later ones binding. */
static void read_members_order(Reader *reader, const Plan *plan, const List *members) {
    ListCell *cell;

    foreach (cell, members) {
        size_t term = reader->out.count;

        add_term(reader, MARGIN_BY_PART, nodeTag(plan));
        read_order(reader, lfirst(cell));
        for (; lnext(members, cell) != NULL && term < reader->out.count; term++)
            if (reader->terms[term].kind == MARGIN_BY_CHANCE)
                reader->terms[term].kind = MARGIN_BY_SORTING;
    }
}

/* Rows of different members can tie though each member's keys are unique. */
static void read_merge_order(Reader *reader, const Plan *plan) {
    if (!READ_SORT_KEYS(reader, plan, MergeAppend))
        return;
    add_term(reader, MARGIN_BY_PLACE, T_MergeAppend);
    read_members_order(reader, plan, ((const MergeAppend *)plan)->mergeplans);
}

static void read_set_order(Reader *reader, const Plan *plan) {
    uint64 calls = 0;
    ListCell *cell;

    read_order(reader, plan->lefttree);
    foreach (cell, plan->targetlist) {
        const Node *call = (Node *)lfirst_node(TargetEntry, cell)->expr;

        if (IsA(call, FuncExpr) && ((const FuncExpr *)call)->funcretset)
            calls += hash_combine64(((const FuncExpr *)call)->funcid, exprLocation(call));
    }
    add_term(reader, MARGIN_BY_PLACE, calls);
}

static int sorted_group_keys(const Plan *plan) {
    const Agg *agg = (const Agg *)plan;

    if (IsA(plan, Agg))
        return agg->groupingSets == NIL && !DO_AGGSPLIT_SKIPFINAL(agg->aggsplit) ? agg->numCols : 0;
    return IsA(plan, Unique)  ? ((const Unique *)plan)->numCols
           : IsA(plan, Group) ? ((const Group *)plan)->numCols
                              : 0;
}

/* Its input is sorted by the group's keys, which leave no ties among the groups. */
static void read_group_order(Reader *reader, const Plan *plan) {
    size_t end = reader->out.count;
    const size_t last = end + sorted_group_keys(plan);

    read_order(reader, plan->lefttree);
    while (end < Min(last, reader->out.count) && reader->terms[end].kind == MARGIN_BY_KEY)
        end++;
    if (end == last)
        reader->out.count = end;
}

static bool is_by_chance(const Reader *reader, const Plan *plan) {
    return IsA(plan, Gather) || IsA(plan, ForeignScan) ||
           (IsA(plan, CustomScan) && plan->lefttree == NULL && !timescale_is_exact_node(plan)) ||
           plan_locks_without_waiting(plan) || (IsA(plan, Limit) && !reader->has_order_by) ||
           (IsA(plan, Agg) && ((const Agg *)plan)->aggstrategy >= AGG_HASHED) ||
           (IsA(plan, SetOp) && ((const SetOp *)plan)->strategy == SETOP_HASHED);
}

static void read_order(Reader *reader, const Plan *plan) {
    const Plan *input = plan_input(reader->stmt, plan);

    if (keys_name_row(reader, plan, NIL) || reader->cte_reads > MOST_CTE_READS)
        return;
    if (is_by_chance(reader, plan)) {
        add_term(reader, MARGIN_BY_CHANCE, 0);
    } else if (IsA(plan, Sort) || IsA(plan, IncrementalSort)) {
        read_sort_order(reader, plan);
    } else if (IsA(plan, GatherMerge)) {
        if (READ_SORT_KEYS(reader, plan, GatherMerge))
            add_term(reader, MARGIN_BY_CHANCE, 0);
    } else if (IsA(plan, MergeAppend)) {
        read_merge_order(reader, plan);
    } else if (IsA(plan, ProjectSet)) {
        read_set_order(reader, plan);
    } else if (sorted_group_keys(plan) > 0) {
        read_group_order(reader, plan);
    } else if (IsA(plan, Append) || (timescale_is_exact_node(plan) && plan->lefttree == NULL)) {
        read_members_order(reader, plan, plan_tree_members(unconstify(Plan *, plan)));
    } else if (is_join(plan)) {
        read_join_order(reader, plan);
    } else if (plan->righttree != NULL) {
        read_members_order(reader, plan, list_make2(plan->lefttree, plan->righttree));
    } else if (input != NULL && !IsA(plan, BitmapHeapScan)) {
        read_order(reader, input);
    } else {
        read_scan_order(reader, plan);
    }
}

MarginOrder row_order_of(const PlannedStmt *stmt, const Plan *plan, bool has_order_by,
                         bool strict_ties) {
    Reader reader = {stmt, has_order_by, strict_ties, palloc(8 * sizeof(MarginOrderTerm)), 8};

    read_order(&reader, plan);
    if (reader.cte_reads > MOST_CTE_READS) { /* an order that no other plan has */
        reader.out.count = 0;
        add_term(&reader, MARGIN_BY_PLACE, (uintptr_t)plan);
    }
    reader.out.terms = reader.terms;
    return reader.out;
}
