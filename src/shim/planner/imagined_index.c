#include "shim/planner/imagined_index.h"

#include <math.h>

#include "access/amapi.h"
#include "access/nbtree.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "optimizer/plancat.h"
#include "utils/lsyscache.h"

#include "shim/base/scope.h"
#include "shim/plan/index_conditions.h"
#include "shim/planner/describe.h"

typedef struct Imagined {
    Oid table;
    const MarginIndex *index;
    List *offered; /* OIDs */
} Imagined;

static Imagined *imagined;
static get_relation_info_hook_type next_hook;

static Var *column_of(const RelOptInfo *rel, Oid table, int column) {
    const AttrNumber number =
        get_attnum(table, get_attname(imagined->table, (AttrNumber)column, false));
    Oid type;
    int32 modifier;
    Oid collation;

    get_atttypetypmodcoll(table, number, &type, &modifier, &collation);
    return makeVar((int)rel->relid, number, type, modifier, collation, 0);
}

/* Returns its width. */
static int add_column(IndexOptInfo *info, Oid table, Var *column) {
    const int at = list_length(info->indextlist);

    info->indexkeys[at] = column->varattno;
    info->canreturn[at] = true;
    info->indextlist = lappend(info->indextlist,
                               makeTargetEntry((Expr *)column, (AttrNumber)(at + 1), NULL, false));
    return get_attavgwidth(table, column->varattno)
               ?: get_typavgwidth(column->vartype, column->vartypmod);
}

static int add_key(IndexOptInfo *info, Oid table, const MarginKey *key) {
    const int at = list_length(info->indextlist);
    Var *column = column_of(info->rel, table, key->column);
    const Oid class_ = GetDefaultOpClass(column->vartype, BTREE_AM_OID);

    info->indexcollations[at] = column->varcollid;
    info->opfamily[at] = get_opclass_family(class_);
    info->opcintype[at] = get_opclass_input_type(class_);
    info->reverse_sort[at] = key->descending;
    info->nulls_first[at] = key->nulls_first;
    return add_column(info, table, column);
}

static void set_size(IndexOptInfo *info, int width) {
    const double entry = (double)(MAXALIGN(sizeof(IndexTupleData) + width) + sizeof(ItemIdData));
    const double per_page = Max(2, BLCKSZ * (BTREE_DEFAULT_FILLFACTOR / 100.0) / entry);
    const double leaves = ceil(Max(1, info->tuples) / per_page);

    info->pages = (BlockNumber)Min(leaves + 1, MaxBlockNumber);
    info->tree_height = (int)ceil(log(leaves) / log(per_page));
}

static IndexOptInfo *empty_btree(RelOptInfo *rel, int keys, int columns) {
    const IndexAmRoutine *btree = GetIndexAmRoutineByAmId(BTREE_AM_OID, false);
    IndexOptInfo *info = makeNode(IndexOptInfo);

    info->rel = rel;
    info->reltablespace = rel->reltablespace;
    info->tuples = rel->tuples;
    info->ncolumns = columns;
    info->nkeycolumns = keys;
    info->indexkeys = palloc(columns * sizeof(int));
    info->indexcollations = palloc(keys * sizeof(Oid));
    info->opfamily = info->sortopfamily = palloc(keys * sizeof(Oid));
    info->opcintype = palloc(keys * sizeof(Oid));
    info->reverse_sort = palloc(keys * sizeof(bool));
    info->nulls_first = palloc(keys * sizeof(bool));
    info->canreturn = palloc(columns * sizeof(bool));
    info->opclassoptions = palloc0(keys * sizeof(bytea *));
    info->relam = BTREE_AM_OID;
    info->amcostestimate = btree->amcostestimate;
    info->amoptionalkey = info->amsearcharray = info->amsearchnulls = true;
    info->amhasgettuple = info->amhasgetbitmap = info->amcanparallel = info->amcanmarkpos = true;
    info->hypothetical = true;
    return info;
}

static void offer(RelOptInfo *rel, Oid table) {
    const MarginIndex *index = imagined->index;
    IndexOptInfo *info =
        empty_btree(rel, index->key_count, index->key_count + index->included_count);
    int width = 0;

    /* With its table's OID, it has a name for any other extension that asks. */
    info->indexoid = table;
    for (int i = 0; i < index->key_count; i++)
        width += add_key(info, table, &index->keys[i]);
    for (int i = 0; i < index->included_count; i++)
        width += add_column(info, table, column_of(rel, table, index->included[i]));
    for (int i = 0; i < index->predicate_count; i++) {
        const MarginTerm *flag = &index->predicate[i];

        info->indpred =
            lappend(info->indpred, term_flag_clause(flag, column_of(rel, table, flag->column)));
        info->tuples *= flag->share;
    }
    set_size(info, width);
    rel->indexlist = lcons(info, rel->indexlist);
    imagined->offered = lappend_oid(imagined->offered, table);
}

static void on_relation(PlannerInfo *root, Oid table, bool is_parent, RelOptInfo *rel) {
    if (next_hook != NULL)
        next_hook(root, table, is_parent, rel);
    /* A function that the planner evaluates will run its plans, and they are not steered. */
    if (imagined == NULL || !scope.steering || is_parent)
        return;
    if (table == imagined->table ||
        (get_rel_relispartition(table) &&
         list_member_oid(get_partition_ancestors(table), imagined->table)))
        offer(rel, table);
}

/* Few connections ever ask, so the others are spared the hook. */
static void install_hook(void) {
    static bool installed;

    if (installed)
        return;
    next_hook = get_relation_info_hook;
    get_relation_info_hook = on_relation;
    installed = true;
}

bool imagined_index_is_chosen(const Statement *statement, Oid table, const MarginIndex *index) {
    Imagined asked = {table, index};
    Planning planning = {0};
    Query *query = copyObject(statement->query);

    query->queryId = 0;
    install_hook();
    imagined = &asked;
    PG_TRY();
    { steering_plan(statement, query, statement->generic ? NULL : statement->params, &planning); }
    PG_FINALLY();
    { imagined = NULL; }
    PG_END_TRY();
    return list_length(list_difference_oid(asked.offered, describe_indexes(planning.stmt))) <
           list_length(asked.offered);
}
