#include "shim/planner/steered.h"

#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "shim/plan/index_names.h"
#include "shim/statement/scans.h"

#define SMALL_PARTITION_PAGES 10

void note_scan_facts(Steering *steering, const RelOptInfo *rel, Oid table) {
    ScanFacts of_table = {table, .pages = rel->pages, .rows = rel->tuples,
                          .all_visible = rel->allvisfrac};
    List **all = &steering->planning->facts;
    ListCell *cell;

    *all = lappend(*all, memcpy(palloc(sizeof of_table), &of_table, sizeof of_table));
    foreach (cell, rel->indexlist) {
        const IndexOptInfo *index = lfirst(cell);
        ScanFacts *facts = palloc(sizeof *facts);
        ListCell *path_cell;

        *facts = (ScanFacts){table,
                             index->indexoid,
                             (AttrNumber)index->indexkeys[0],
                             index->nkeycolumns,
                             index->pages,
                             .height = Max(0, index->tree_height)};
        foreach (path_cell, list_concat_copy(rel->pathlist, rel->partial_pathlist)) {
            const IndexPath *path = lfirst(path_cell);

            if (IsA(path, IndexPath) && path->indexinfo == index) {
                PathFacts *of_path = palloc(sizeof *of_path);

                *of_path = (PathFacts){path->path.total_cost, path->indexselectivity};
                facts->paths = lappend(facts->paths, of_path);
            }
        }
        *all = lappend(*all, facts);
    }
}

/* Another extension's path may be the only right way to read its table. */
static bool can_rebuild(const RelOptInfo *rel) {
    ListCell *cell;

    foreach (cell, rel->pathlist) {
        NodeTag type = ((Path *)lfirst(cell))->pathtype;

        if (type != T_SeqScan && type != T_IndexScan && type != T_IndexOnlyScan &&
            type != T_BitmapHeapScan && type != T_TidScan && type != T_TidRangeScan)
            return false;
    }
    return true;
}

/* Returns what is forbidden. A lookup by a unique key leaves no trace of its method. */
static uint32 enforce_scan(Steering *steering, const RelOptInfo *rel, MarginRelations relation,
                           List **indexes) {
    bool by_table = enforced_has(steering, MARGIN_FORBID_SEQ_SCAN, relation, 0);
    const bool by_bitmap = enforced_has(steering, MARGIN_FORBID_BITMAP_SCAN, relation, 0);
    const bool by_index =
        enforced_has(steering, MARGIN_FORBID_INDEX_SCAN, relation, 0) || !by_bitmap;
    List *allowed = NIL;
    ListCell *cell;

    foreach (cell, *indexes)
        if (enforced_has(steering, MARGIN_FORBID_INDEX, relation,
                         index_id(lfirst_node(IndexOptInfo, cell)->indexoid)))
            allowed = lappend(allowed, lfirst(cell));
    /* If partitions were read in both ways, the sequential scans were of the empty ones. */
    if (allowed != NIL && IS_OTHER_REL(rel) && rel->pages > SMALL_PARTITION_PAGES)
        by_table = false;
    *indexes = allowed;
    steering->planning->lacks_index |= allowed == NIL && !by_table;
    return (by_table ? 0 : FAMILY(SEQ_SCAN)) | (by_bitmap ? 0 : FAMILY(BITMAP_SCAN)) |
           (by_index ? 0 : FAMILY(INDEX_SCAN));
}

void steer_scan(Steering *steering, PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *rte) {
    const MarginRecipe *recipe = steering->planning->recipe;
    const MarginRelations relation = statement_relation(steering->statement, rte);
    const MarginRelations own_bit = scans_own_bit(steering->statement, rte);
    List *all_indexes = rel->indexlist;
    List *indexes = all_indexes;
    uint32 families = 0;
    ListCell *cell;

    for (const MarginRule *rule = recipe->rules; rule < recipe->rules + recipe->rule_count;
         rule++) {
        if (rule->relations != relation && rule->relations != own_bit)
            continue;
        families |= rule->kind == MARGIN_FORBID_SEQ_SCAN      ? FAMILY(SEQ_SCAN)
                    : rule->kind == MARGIN_FORBID_INDEX_SCAN  ? FAMILY(INDEX_SCAN)
                    : rule->kind == MARGIN_FORBID_BITMAP_SCAN ? FAMILY(BITMAP_SCAN)
                                                              : 0;
        foreach (cell, rule->kind == MARGIN_FORBID_INDEX ? all_indexes : NIL)
            if (index_id(lfirst_node(IndexOptInfo, cell)->indexoid) == rule->target)
                indexes = list_delete_ptr(list_copy(indexes), lfirst(cell));
    }
    if (steering->planning->enforced != NULL && relation != 0)
        families |= enforce_scan(steering, rel,
                                 enforced_knows(steering, own_bit) ? own_bit : relation, &indexes);
    if ((families == 0 && indexes == all_indexes) || !can_rebuild(rel))
        return;

    steering_forbid_also(steering, families);
    rel->indexlist = indexes;
    rel->pathlist = rel->partial_pathlist = NIL;
    add_path(rel, create_seqscan_path(root, rel, rel->lateral_relids, 0));
    if (rel->consider_parallel && rel->lateral_relids == NULL) {
        int workers = compute_parallel_worker(rel, rel->pages, -1, max_parallel_workers_per_gather);

        if (workers > 0)
            add_partial_path(rel, create_seqscan_path(root, rel, NULL, workers));
    }
    create_index_paths(root, rel);
    create_tidscan_paths(root, rel);
    rel->indexlist = all_indexes; /* joins still prove uniqueness from them */
    steering_forbid_also(steering, 0);
}
