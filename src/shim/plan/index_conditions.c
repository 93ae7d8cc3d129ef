#include "shim/plan/index_conditions.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "catalog/pg_statistic.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "shim/base/node_tree.h"
#include "shim/plan/scan_statistics.h"

/* A B-tree refuses an entry over 2.7 kB, and a column that is wide on average may well hold one. */
#define MAX_KEY_WIDTH 256
#define UNKNOWN_LIST_LENGTH 10

/* The planner does not see that all of these imply one another, so each is kept as written. */
typedef enum FlagForm {
    FLAG_IS_TRUE = IS_TRUE,
    FLAG_IS_NOT_TRUE = IS_NOT_TRUE,
    FLAG_IS_FALSE = IS_FALSE,
    FLAG_IS_NOT_FALSE = IS_NOT_FALSE,
    FLAG_IS_UNKNOWN = IS_UNKNOWN,
    FLAG_IS_NOT_UNKNOWN = IS_NOT_UNKNOWN,
    FLAG_IS_NULL,
    FLAG_IS_NOT_NULL,
    FLAG_TRUE,
    FLAG_FALSE
} FlagForm;

typedef struct Spread {
    double nulls;
    double one_value; /* the share of an average value */
    double top_value; /* and of the most common */
} Spread;

static const MarginTerm other_test = {MARGIN_OTHER_TEST, .join = -1};

/* An array has one even if its elements cannot be compared. */
static Oid family_of(const Var *column) {
    const TypeCacheEntry *type = lookup_type_cache(getBaseType(column->vartype),
                                                   TYPECACHE_BTREE_OPFAMILY | TYPECACHE_CMP_PROC);

    return OidIsValid(type->cmp_proc) ? type->btree_opf : InvalidOid;
}

/* A value that is stored out of line counts as narrow, but ANALYZE keeps no long value. */
static bool is_wide(Oid table, const Var *column) {
    HeapTuple tuple = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table),
                                      Int16GetDatum(column->varattno), BoolGetDatum(false));

    if (!HeapTupleIsValid(tuple))
        return false;

    const FormData_pg_statistic *facts = (Form_pg_statistic)GETSTRUCT(tuple);
    const bool is =
        facts->stawidth > MAX_KEY_WIDTH ||
        (get_typlen(column->vartype) < 0 && facts->stanullfrac < 1 && facts->stakind1 == 0 &&
         facts->stadistinct < 0 && facts->stawidth >= TOAST_POINTER_SIZE);

    ReleaseSysCache(tuple);
    return is;
}

const Var *term_column(const TermSource *source, const Node *expression) {
    const Var *column = (Var *)node_unlabelled(expression);

    return IsA(column, Var) && column->varattno > 0 && OidIsValid(family_of(column)) &&
                   !is_wide(RelationGetRelid(source->table), column)
               ? column
               : NULL;
}

int term_column_number(const TermSource *source, AttrNumber column) {
    return column > 0 ? get_attnum(source->parent,
                                   get_attname(RelationGetRelid(source->table), column, false))
                      : 0;
}

int term_strategy(const Var *column, Oid operator_id, Oid collation) {
    return collation == column->varcollid && OidIsValid(operator_id)
               ? get_op_opfamily_strategy(operator_id, family_of(column))
               : 0;
}

static Spread spread_of(const TermSource *source, const Var *column) {
    const Oid table = RelationGetRelid(source->table);
    HeapTuple tuple = statistics_are_readable(table)
                          ? SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table),
                                            Int16GetDatum(column->varattno), BoolGetDatum(false))
                          : NULL;
    AttStatsSlot common;

    if (!HeapTupleIsValid(tuple))
        return (Spread){0.5, DEFAULT_EQ_SEL, 1};

    const FormData_pg_statistic *facts = (Form_pg_statistic)GETSTRUCT(tuple);
    const double distinct =
        facts->stadistinct * (facts->stadistinct < 0 ? -source->table->rd_rel->reltuples : 1);
    Spread spread = {facts->stanullfrac, 1 / Max(1, distinct), 1 / Max(1, distinct)};

    if (get_attstatsslot(&common, tuple, STATISTIC_KIND_MCV, InvalidOid, ATTSTATSSLOT_NUMBERS)) {
        spread.top_value = common.numbers[0];
        free_attstatsslot(&common);
    }
    ReleaseSysCache(tuple);
    return spread;
}

static MarginTerm term_on(const TermSource *source, const Var *column, MarginTermKind kind,
                          double share) {
    return (MarginTerm){kind, term_column_number(source, column->varattno), Max(0, Min(1, share)),
                        .join = -1};
}

static MarginTerm read_flag(const TermSource *source, const void *operand, FlagForm form) {
    const Var *column = term_column(source, operand);

    /* It may become the index's key, and then a long value could no longer be written. */
    if (column == NULL || (form == FLAG_IS_NOT_NULL && get_typlen(column->vartype) < 0))
        return other_test;

    const double nulls = spread_of(source, column).nulls;
    MarginTerm term = term_on(source, column, MARGIN_FLAG,
                              form == FLAG_IS_NULL       ? nulls
                              : form == FLAG_IS_NOT_NULL ? 1 - nulls
                                                         : 0.5);

    term.form = (int)form;
    return term;
}

/* Under row security, an operator that might leak is not allowed into an index condition. */
static bool may_search_by(const TermSource *source, Oid operator_id) {
    return check_enable_rls(source->parent, InvalidOid, true) != RLS_ENABLED ||
           get_func_leakproof(get_opcode(operator_id));
}

/* values: the length of a list, or 0 for one value. */
static MarginTerm read_comparison(const TermSource *source, const Node *operand, Node *value,
                                  Oid operator_id, Oid collation, int values) {
    const Var *column = term_column(source, operand);

    if (column == NULL || contain_var_clause(value) || contain_volatile_functions(value))
        return other_test;

    const Spread spread = spread_of(source, column);
    const int strategy = term_strategy(column, operator_id, collation);

    if (term_strategy(column, get_negator(operator_id), collation) == BTEqualStrategyNumber)
        return term_on(source, column, MARGIN_DIFFERS,
                       1 - spread.nulls - spread.top_value * Max(1, values));
    if (strategy == 0 || !may_search_by(source, operator_id))
        return other_test;
    if (strategy == BTEqualStrategyNumber)
        return term_on(source, column, values > 0 ? MARGIN_ONE_OF : MARGIN_EQUALS,
                       spread.one_value * Max(1, values));
    return values > 0 ? other_test : term_on(source, column, MARGIN_IN_RANGE, DEFAULT_INEQ_SEL);
}

static int list_length_of(const Node *list) {
    if (IsA(list, ArrayExpr))
        return list_length(((ArrayExpr *)list)->elements);
    if (!IsA(list, Const) || ((Const *)list)->constisnull)
        return UNKNOWN_LIST_LENGTH;

    const ArrayType *array = DatumGetArrayTypeP(((Const *)list)->constvalue);

    return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

static MarginTerm read_list(const TermSource *source, const ScalarArrayOpExpr *clause) {
    Node *list = lsecond(clause->args);
    const MarginTerm term = read_comparison(source, linitial(clause->args), list, clause->opno,
                                            clause->inputcollid, Max(1, list_length_of(list)));

    return clause->useOr == (term.kind == MARGIN_ONE_OF) ? term : other_test;
}

static MarginTerm read_operator(const TermSource *source, const OpExpr *clause) {
    if (list_length(clause->args) != 2)
        return other_test;

    const bool value_first = !contain_var_clause(linitial(clause->args));

    return read_comparison(source, list_nth(clause->args, value_first),
                           list_nth(clause->args, !value_first), clause->opno, clause->inputcollid,
                           0);
}

MarginTerm term_read(const TermSource *source, Node *clause) {
    if (IsA(clause, OpExpr))
        return read_operator(source, (OpExpr *)clause);
    if (IsA(clause, ScalarArrayOpExpr))
        return read_list(source, (ScalarArrayOpExpr *)clause);
    if (IsA(clause, NullTest) && !((NullTest *)clause)->argisrow)
        return read_flag(source, ((NullTest *)clause)->arg,
                         ((NullTest *)clause)->nulltesttype == IS_NULL ? FLAG_IS_NULL
                                                                       : FLAG_IS_NOT_NULL);
    if (IsA(clause, BooleanTest))
        return read_flag(source, ((BooleanTest *)clause)->arg,
                         (FlagForm)((BooleanTest *)clause)->booltesttype);
    if (is_notclause(clause))
        return read_flag(source, get_notclausearg(clause), FLAG_FALSE);
    return read_flag(source, clause, FLAG_TRUE);
}

Expr *term_flag_clause(const MarginTerm *term, Var *column) {
    if (term->form == FLAG_IS_NULL || term->form == FLAG_IS_NOT_NULL) {
        NullTest *test = makeNode(NullTest);

        test->arg = (Expr *)column;
        test->nulltesttype = term->form == FLAG_IS_NULL ? IS_NULL : IS_NOT_NULL;
        return (Expr *)test;
    }

    Expr *flag = column->vartype == BOOLOID
                     ? (Expr *)column
                     : (Expr *)makeRelabelType((Expr *)column, BOOLOID, -1, InvalidOid,
                                               COERCE_IMPLICIT_CAST);

    if (term->form == FLAG_TRUE || term->form == FLAG_FALSE)
        return term->form == FLAG_TRUE ? flag : make_notclause(flag);

    BooleanTest *test = makeNode(BooleanTest);

    test->arg = flag;
    test->booltesttype = (BoolTestType)term->form;
    return (Expr *)test;
}

char *term_flag_text(const MarginTerm *term, const char *column) {
    static const char *const tests[] = {
        [FLAG_TRUE] = "",
        [FLAG_FALSE] = "",
        [FLAG_IS_TRUE] = " IS TRUE",
        [FLAG_IS_NOT_TRUE] = " IS NOT TRUE",
        [FLAG_IS_FALSE] = " IS FALSE",
        [FLAG_IS_NOT_FALSE] = " IS NOT FALSE",
        [FLAG_IS_UNKNOWN] = " IS UNKNOWN",
        [FLAG_IS_NOT_UNKNOWN] = " IS NOT UNKNOWN",
        [FLAG_IS_NULL] = " IS NULL",
        [FLAG_IS_NOT_NULL] = " IS NOT NULL",
    };

    return psprintf("%s%s%s", term->form == FLAG_FALSE ? "NOT " : "", column, tests[term->form]);
}
