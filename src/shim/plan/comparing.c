#include "shim/plan/comparing.h"

#include "common/hashfn.h"
#include "parser/parsetree.h"

#include "shim/base/plan_tree.h"
#include "shim/plan/plan_columns.h"

uint64 comparing_tree_hash(const PlannedStmt *stmt, Plan *root, NodeTag end) {
    if (root == NULL || nodeTag(root) == end)
        return 0;

    const Oid table = plan_scans_table(root)
                          ? rt_fetch(((const Scan *)root)->scanrelid, stmt->rtable)->relid
                          : InvalidOid;
    uint64 hash = hash_combine64(nodeTag(root), (uint64)table << 32 | plan_tree_index(root));
    ListCell *cell;

    check_stack_depth();
    foreach (cell, plan_tree_inputs(root))
        hash = hash_combine64(hash, comparing_tree_hash(stmt, lfirst(cell), end));
    return hash;
}

uint64 comparing_plan_hash(const PlannedStmt *stmt, NodeTag end) {
    uint64 hash = comparing_tree_hash(stmt, stmt->planTree, end);
    ListCell *cell;

    foreach (cell, stmt->subplans)
        hash = hash_combine64(hash, comparing_tree_hash(stmt, lfirst(cell), end));
    return hash;
}

/* The tables and views that it reads. Its relationOids also hold any oid constant. */
static List *relations_of(const PlannedStmt *stmt) {
    List *relations = NIL;
    ListCell *cell;

    foreach (cell, stmt->rtable) {
        const RangeTblEntry *rte = lfirst(cell);

        if (OidIsValid(rte->relid) && rte->rtekind != RTE_NAMEDTUPLESTORE)
            relations = lappend_oid(relations, rte->relid);
    }
    return relations;
}

bool comparing_reads_only(const PlannedStmt *later, const PlannedStmt *earlier) {
    List *read = relations_of(later);
    List *known = relations_of(earlier);

    return equal(read, known) || list_difference_oid(read, known) == NIL;
}
