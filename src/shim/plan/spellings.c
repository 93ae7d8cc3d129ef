#include "shim/plan/spellings.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

bool collation_makes_ties(Oid collation) {
    return OidIsValid(collation) && !get_collation_isdeterministic(collation);
}

static bool equal_values_are_identical(Oid type, int32 typmod, Oid collation) {
    const Oid base = getBaseTypeAndTypmod(type, &typmod);
    const TypeCacheEntry *entry = lookup_type_cache(base, TYPECACHE_BTREE_OPFAMILY);
    const Oid test = get_opfamily_proc(entry->btree_opf, entry->btree_opintype,
                                       entry->btree_opintype, BTEQUALIMAGE_PROC);

    if (!OidIsValid(test) || (base == BPCHAROID && typmod < 0) ||
        (type_is_collatable(base) && !OidIsValid(collation)))
        return false;
    return DatumGetBool(
        OidFunctionCall1Coll(test, collation, ObjectIdGetDatum(entry->btree_opintype)));
}

bool has_one_spelling(const Node *value) {
    return equal_values_are_identical(exprType(value), exprTypmod(value), exprCollation(value));
}

bool set_merges_spellings(const SetOperationStmt *set) {
    for (int i = 0; set->groupClauses != NIL && i < list_length(set->colTypes); i++)
        if (!equal_values_are_identical(list_nth_oid(set->colTypes, i),
                                        list_nth_int(set->colTypmods, i),
                                        list_nth_oid(set->colCollations, i)))
            return true;
    return false;
}

bool has_usual_equality(const SortGroupClause *key, const Node *value) {
    return key->eqop == lookup_type_cache(exprType(value), TYPECACHE_EQ_OPR)->eq_opr;
}

bool keys_merge_spellings(const List *keys, List *targets) {
    ListCell *cell;

    foreach (cell, keys) {
        const Node *value = get_sortgroupclause_expr(lfirst(cell), targets);

        if (!has_one_spelling(value) || !has_usual_equality(lfirst(cell), value))
            return true;
    }
    return false;
}
