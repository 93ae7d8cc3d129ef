#include "shim/advice/demands.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/partition.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_am.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "shim/base/node_tree.h"
#include "shim/base/plan_tree.h"
#include "shim/plan/index_conditions.h"
#include "shim/plan/plan_columns.h"
#include "shim/plan/scan_statistics.h"

/* A statement with more conditions on one table than this gets no advice for it. */
#define MAX_TERMS 64

typedef struct Reader {
    const Description *counted;
    const Scan *scan;
    TermSource source;
    List *clauses;      /* the scan's own, on the table's columns */
    Bitmapset *columns; /* as pull_varattnos() numbers them */
    MarginTerm *terms;
    MarginDemand out;
} Reader;

static int parent_of(const Reader *reader, int node) {
    return reader->counted->nodes[node].parent;
}

/* ---- The scan's own conditions ---- */

/* An index-only scan names the columns of its index. */
static Node *on_table(Node *node, void *scan) {
    if (node != NULL && IsA(node, Var) && ((Var *)node)->varno == INDEX_VAR)
        return (Node *)get_tle_by_resno(((IndexOnlyScan *)scan)->indextlist,
                                        ((Var *)node)->varattno)
            ->expr;
    return node != NULL && IsA(scan, IndexOnlyScan) ? expression_tree_mutator(node, on_table, scan)
                                                    : node;
}

/* The nearest nested loop that hands the clause a value, or -1. */
static int loop_behind(const Reader *reader, Node *clause) {
    ListCell *cell;

    for (int node = reader->out.node; (node = parent_of(reader, node)) >= 0;) {
        const Plan *plan = reader->counted->sources[node];

        foreach (cell, IsA(plan, NestLoop) ? ((NestLoop *)plan)->nestParams : NIL)
            if (contain_exec_param(clause,
                                   list_make1_int(((NestLoopParam *)lfirst(cell))->paramno)))
                return node;
    }
    return -1;
}

static void add_term(Reader *reader, MarginTerm term) {
    if (reader->out.term_count < MAX_TERMS)
        reader->terms[reader->out.term_count] = term;
    reader->out.term_count++;
}

static void add_clauses(Reader *reader, List *clauses, MarginTermPlace place) {
    ListCell *cell;

    foreach (cell, clauses) {
        Node *clause = on_table(lfirst(cell), (void *)reader->scan);
        MarginTerm term = term_read(&reader->source, clause);

        term.place = place;
        term.join = loop_behind(reader, clause);
        add_term(reader, term);
        reader->clauses = lappend(reader->clauses, clause);
        if (term.kind != MARGIN_FLAG)
            pull_varattnos(clause, reader->scan->scanrelid, &reader->columns);
    }
}

static void read_conditions(Reader *reader) {
    const Scan *scan = reader->scan;

    add_clauses(reader, scan_indexed_clauses(scan), MARGIN_IN_INDEX);
    add_clauses(reader, scan->plan.qual, MARGIN_IN_FILTER);
    add_clauses(reader, scan_predicate(scan, plan_tree_index(&scan->plan)), MARGIN_IN_INDEX);
}

static void read_columns(Reader *reader) {
    const TupleDesc row = RelationGetDescr(reader->source.table);

    pull_varattnos(on_table((Node *)reader->scan->plan.targetlist, (void *)reader->scan),
                   reader->scan->scanrelid, &reader->columns);

    MarginColumn *columns = palloc(bms_num_members(reader->columns) * sizeof *columns);

    for (int member = -1; (member = bms_next_member(reader->columns, member)) >= 0;) {
        const AttrNumber number = (AttrNumber)(member + FirstLowInvalidHeapAttributeNumber);

        columns[reader->out.column_count++] =
            (MarginColumn){term_column_number(&reader->source, number),
                           number > 0 && TupleDescAttr(row, number - 1)->attlen > 0};
    }
    reader->out.columns = columns;
}

/* ---- The nodes above it ---- */

/* The scan's column that an expression of this node stands for, or NULL. */
static const Var *column_at(const Reader *reader, int node, Node *expression) {
    while (node != reader->out.node) {
        int input = reader->out.node;

        while (parent_of(reader, input) != node)
            input = parent_of(reader, input);

        const Var *reference = (Var *)node_unlabelled(expression);
        const bool inner = reader->counted->nodes[input].link == MARGIN_INNER;
        const TargetEntry *target =
            IsA(reference, Var) && (reference->varno == INNER_VAR) == inner
                ? get_tle_by_resno(reader->counted->sources[input]->targetlist, reference->varattno)
                : NULL;

        if (target == NULL)
            return NULL;
        expression = (Node *)target->expr;
        node = input;
    }
    return term_column(&reader->source, on_table(expression, (void *)reader->scan));
}

static bool is_of_side(Node *node, void *side) {
    return IsA(node, Var) && ((Var *)node)->varno == *(int *)side;
}

static void read_join_keys(Reader *reader, int node, int side) {
    const Join *join = (Join *)reader->counted->sources[node];
    List *keys = IsA(join, HashJoin)    ? ((HashJoin *)join)->hashclauses
                 : IsA(join, MergeJoin) ? ((MergeJoin *)join)->mergeclauses
                                        : NIL;
    List *clauses = list_concat_copy(keys, join->joinqual);
    ListCell *cell;

    foreach (cell, clauses) {
        const OpExpr *clause = lfirst(cell);

        if (!IsA(clause, OpExpr) || list_length(clause->args) != 2)
            continue;

        const bool second = node_tree_any(lsecond(clause->args), is_of_side, &side, 0);
        const Var *column = column_at(reader, node, list_nth(clause->args, second));

        if (column != NULL &&
            !node_tree_any(list_nth(clause->args, !second), is_of_side, &side, 0) &&
            term_strategy(column, clause->opno, clause->inputcollid) == BTEqualStrategyNumber)
            add_term(reader, (MarginTerm){MARGIN_EQUALS,
                                          term_column_number(&reader->source, column->varattno), 1,
                                          MARGIN_IN_JOIN, node});
    }
}

static void add_order(Reader *reader, int node, AttrNumber column, bool descending,
                      bool nulls_first) {
    reader->out.order_node = node;
    if (reader->out.order_count < MARGIN_MAX_KEYS)
        reader->out.order[reader->out.order_count++] =
            (MarginKey){term_column_number(&reader->source, column), descending, nulls_first};
}

static void read_sort(Reader *reader, int node) {
    const Sort *sort = (Sort *)reader->counted->sources[node];

    for (int i = 0; i < sort->numCols; i++) {
        const TargetEntry *key = get_tle_by_resno(sort->plan.targetlist, sort->sortColIdx[i]);
        const Var *column = column_at(reader, node, (Node *)key->expr);
        const int strategy =
            column != NULL ? term_strategy(column, sort->sortOperators[i], sort->collations[i]) : 0;

        if (strategy == 0)
            break;
        add_order(reader, node, column->varattno, strategy == BTGreaterStrategyNumber,
                  sort->nullsFirst[i]);
    }
}

static bool is_sort_key(const Reader *reader, int node, AttrNumber number) {
    ListCell *cell;

    foreach (cell, reader->counted->sources[node]->targetlist) {
        const TargetEntry *target = lfirst(cell);
        const Var *column =
            target->ressortgroupref != 0 ? column_at(reader, node, (Node *)target->expr) : NULL;

        if (column != NULL && column->varattno == number)
            return true;
    }
    return false;
}

/* A plan that needs no sort names its order only in the labels of what it hands to the Limit. */
static void read_walk(Reader *reader, int limit, int input) {
    if (!OidIsValid(plan_tree_index(&reader->scan->plan)))
        return;

    Relation index = index_open(plan_tree_index(&reader->scan->plan), AccessShareLock);

    for (int i = 0; i < index->rd_index->indnkeyatts; i++)
        if (is_sort_key(reader, input, index->rd_index->indkey.values[i]))
            add_order(reader, limit, index->rd_index->indkey.values[i],
                      (index->rd_indoption[i] & INDOPTION_DESC) != 0,
                      (index->rd_indoption[i] & INDOPTION_NULLS_FIRST) != 0);
    index_close(index, AccessShareLock);
}

static Oid sort_operator_of(const Aggref *aggregate) {
    HeapTuple tuple = SearchSysCacheCopy1(AGGFNOID, ObjectIdGetDatum(aggregate->aggfnoid));

    return HeapTupleIsValid(tuple) ? ((Form_pg_aggregate)GETSTRUCT(tuple))->aggsortop : InvalidOid;
}

/* An index answers min and max if there is no other aggregate. */
static void read_extremes(Reader *reader, int node) {
    const Plan *plan = reader->counted->sources[node];
    const Var *only = NULL;
    ListCell *cell;

    foreach (cell, node_tree_all(list_make2(plan->targetlist, plan->qual), T_Aggref)) {
        const Aggref *aggregate = lfirst(cell);
        const Var *column =
            list_length(aggregate->args) == 1 && aggregate->aggfilter == NULL
                ? column_at(reader, node, (Node *)linitial_node(TargetEntry, aggregate->args)->expr)
                : NULL;

        if (column == NULL || (only != NULL && only->varattno != column->varattno) ||
            term_strategy(column, sort_operator_of(aggregate), aggregate->inputcollid) == 0)
            return;
        only = column;
    }
    if (only != NULL)
        add_order(reader, node, only->varattno, false, false);
}

static bool feeds_merge_join(const Reader *reader, int node) {
    do
        node = parent_of(reader, node);
    while (node >= 0 && IsA(reader->counted->sources[node], Material));
    return node >= 0 && IsA(reader->counted->sources[node], MergeJoin);
}

static bool passes_rows_on(const Plan *plan) {
    return IsA(plan, Hash) || IsA(plan, Material) || IsA(plan, Memoize) || IsA(plan, Append) ||
           IsA(plan, MergeAppend) || IsA(plan, Gather) || IsA(plan, GatherMerge) ||
           IsA(plan, Result) || IsA(plan, LockRows) || IsA(plan, SubqueryScan);
}

/* Whether the join needs every row of this side, matched or not. */
static bool is_preserved(JoinType type, bool inner) {
    const bool left = type == JOIN_LEFT || type == JOIN_ANTI;

    return type == JOIN_FULL || (IS_OUTER_JOIN(type) && left != inner);
}

/* Finds the keys of the nearest join, and the nearest node that wants an order. */
static void read_above(Reader *reader) {
    const MarginNode *nodes = reader->counted->nodes;
    bool joined = false;
    bool keeps_order = true;

    for (int input = reader->out.node, node;
         (node = nodes[input].parent) >= 0 && nodes[input].link < MARGIN_SUBPLAN_ONCE;
         input = node) {
        const Plan *plan = reader->counted->sources[node];
        const bool inner = nodes[input].link == MARGIN_INNER;
        const bool sorts = IsA(plan, Sort) || IsA(plan, IncrementalSort);

        if (IsA(plan, NestLoop) || IsA(plan, HashJoin) || IsA(plan, MergeJoin)) {
            const JoinType type = ((Join *)plan)->jointype;

            if (!joined && !is_preserved(type, inner))
                read_join_keys(reader, node, inner ? INNER_VAR : OUTER_VAR);
            if (is_preserved(type, !inner))
                return;
            joined = true;
            keeps_order &= !inner;
        } else if (sorts && feeds_merge_join(reader, node)) {
            keeps_order = false;
        } else if (!passes_rows_on(plan)) {
            if (sorts)
                read_sort(reader, node);
            else if (IsA(plan, Limit) && keeps_order)
                read_walk(reader, node, input);
            else if (nodes[node].kind == MARGIN_PLAIN_AGGREGATE && !joined)
                read_extremes(reader, node);
            return;
        }
    }
}

/* ---- The table ---- */

static MarginIndex describe_index(const Reader *reader, Relation index, List *predicate) {
    const int keys = index->rd_index->indnkeyatts;
    MarginIndex out = {.unique = index->rd_index->indisunique && keys <= MARGIN_MAX_KEYS};

    for (int i = 0; i < Min(keys, MARGIN_MAX_KEYS); i++)
        out.keys[out.key_count++] =
            (MarginKey){term_column_number(&reader->source, index->rd_index->indkey.values[i]),
                        (index->rd_indoption[i] & INDOPTION_DESC) != 0,
                        (index->rd_indoption[i] & INDOPTION_NULLS_FIRST) != 0};
    for (int i = 0; i < Min(list_length(predicate), MARGIN_MAX_KEYS); i++)
        out.predicate[out.predicate_count++] = term_read(&reader->source, list_nth(predicate, i));
    return out;
}

static void read_indexes(Reader *reader) {
    List *all = RelationGetIndexList(reader->source.table);
    MarginIndex *indexes = palloc(list_length(all) * sizeof *indexes);
    ListCell *cell;

    foreach (cell, all) {
        Relation index = index_open(lfirst_oid(cell), AccessShareLock);
        List *predicate = scan_predicate(reader->scan, RelationGetRelid(index));
        const Oid method = index->rd_rel->relam;

        if (index->rd_index->indisvalid && (method == BTREE_AM_OID || method == HASH_AM_OID) &&
            predicate_implied_by(predicate, reader->clauses, false))
            indexes[reader->out.index_count++] = describe_index(reader, index, predicate);
        index_close(index, AccessShareLock);
    }
    reader->out.indexes = indexes;
}

/* The partitioned table through which the statement reads this one, or else the table itself. */
static Oid table_named(const PlannedStmt *stmt, Relation table) {
    Oid named = RelationGetRelid(table);
    List *ancestors = table->rd_rel->relispartition ? get_partition_ancestors(named) : NIL;
    ListCell *ancestor;
    ListCell *cell;

    foreach (ancestor, ancestors)
        foreach (cell, stmt->rtable)
            if (lfirst_node(RangeTblEntry, cell)->relid == lfirst_oid(ancestor))
                named = lfirst_oid(ancestor);
    return named;
}

static MarginDemand demand_of(const PlannedStmt *stmt, const Description *counted, int node,
                              Oid table_id) {
    Relation table = table_open(table_id, AccessShareLock);
    const Oid named = table_named(stmt, table);
    MarginTerm terms[MAX_TERMS];
    Reader reader = {counted,
                     (Scan *)counted->sources[node],
                     {table, named},
                     .terms = terms,
                     .out = {node, named}};

    read_conditions(&reader);
    read_columns(&reader);
    read_above(&reader);
    read_indexes(&reader);
    table_close(table, AccessShareLock);

    const Size size = Min(reader.out.term_count, MAX_TERMS) * sizeof *terms;

    reader.out.terms = memcpy(palloc(size), terms, size);
    return reader.out;
}

MarginCountedRun demands_of(const PlannedStmt *stmt, const Description *counted) {
    MarginDemand *demands = palloc(counted->plan.node_count * sizeof *demands);
    int count = 0;

    for (int node = 0; node < counted->plan.node_count; node++) {
        const Scan *scan = (Scan *)counted->sources[node];

        if (!plan_scans_table(&scan->plan) || counted->nodes[node].loops == 0)
            continue;

        const Oid table = rt_fetch(scan->scanrelid, stmt->rtable)->relid;

        if (IsCatalogRelationOid(table) || get_rel_relkind(table) == RELKIND_TOASTVALUE ||
            get_rel_relkind(table) == RELKIND_SEQUENCE)
            continue;
        demands[count] = demand_of(stmt, counted, node, table);
        count += demands[count].term_count <= MAX_TERMS;
    }
    return (MarginCountedRun){&counted->plan, demands, count};
}
