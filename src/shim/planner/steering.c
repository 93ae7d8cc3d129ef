/*
 * add_path() has thrown away the losers by the time that a hook sees a relation, so a decision is
 * forbidden by building that relation's paths again with the matching enable_* flag off. Row
 * estimates do not change, and a plan that needed a forbidden node after all is discarded later.
 */
#include "shim/planner/steering.h"

#include "catalog/pg_class.h"
#include "common/hashfn.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "shim/base/jit.h"
#include "shim/base/scope.h"
#include "shim/planner/index_names.h"
#include "shim/planner/indexes.h"
#include "shim/planner/statistics_version.h"

#define SMALL_PARTITION_PAGES 10
#define FAMILY(name) (1U << MARGIN_NO_##name)
#define JOIN_METHODS (FAMILY(NESTED_LOOP) | FAMILY(MERGE_JOIN) | FAMILY(HASH_JOIN))

/* The paths of one join, as built under the recipe from the pairs of inputs seen so far. */
typedef struct SteeredJoin {
    RelOptInfo *rel;
    List *paths;
    List *partial_paths;
    bool abandoned;
} SteeredJoin;

typedef struct QueryLevel {
    PlannerInfo *root;
    MarginRelations *relations; /* by range table index */
} QueryLevel;

typedef struct Steering {
    const Statement *statement;
    Planning *planning;
    uint32 user_forbidden;
    uint32 forbidden; /* by us */
    bool has_join_rules;
    bool replaying;
    List *joins;
    List *levels;
} Steering;

static bool *const flags[MARGIN_NO_PARALLELISM] = {
    [MARGIN_NO_SEQ_SCAN] = &enable_seqscan,
    [MARGIN_NO_INDEX_SCAN] = &enable_indexscan,
    [MARGIN_NO_INDEX_ONLY_SCAN] = &enable_indexonlyscan,
    [MARGIN_NO_BITMAP_SCAN] = &enable_bitmapscan,
    [MARGIN_NO_TID_SCAN] = &enable_tidscan,
    [MARGIN_NO_NESTED_LOOP] = &enable_nestloop,
    [MARGIN_NO_MERGE_JOIN] = &enable_mergejoin,
    [MARGIN_NO_HASH_JOIN] = &enable_hashjoin,
    [MARGIN_NO_SORT] = &enable_sort,
    [MARGIN_NO_INCREMENTAL_SORT] = &enable_incremental_sort,
    [MARGIN_NO_HASH_AGGREGATE] = &enable_hashagg,
    [MARGIN_NO_MATERIALIZE] = &enable_material,
    [MARGIN_NO_MEMOIZE] = &enable_memoize,
    [MARGIN_NO_GATHER_MERGE] = &enable_gathermerge,
    [MARGIN_NO_PARALLEL_HASH] = &enable_parallel_hash,
    [MARGIN_NO_PARALLEL_APPEND] = &enable_parallel_append,
};

static Steering *active;
static planner_hook_type next_planner;
static set_rel_pathlist_hook_type next_rel_hook;
static set_join_pathlist_hook_type next_join_hook;

uint32 steering_user_forbidden(void) {
    uint32 families = 0;

    for (size_t i = 0; i < lengthof(flags); i++)
        families |= *flags[i] ? 0 : 1U << i;
    return families;
}

static void set_flags(uint32 forbidden) {
    for (size_t i = 0; i < lengthof(flags); i++)
        *flags[i] = (forbidden & 1U << i) == 0;
}

static void forbid_also(uint32 families) {
    set_flags(active->user_forbidden | active->forbidden | families);
}

/* ---- Scans ---- */

static void note_facts(const RelOptInfo *rel, Oid table) {
    ScanFacts of_table = {table, .pages = rel->pages, .rows = rel->tuples,
                          .all_visible = rel->allvisfrac};
    List **all = &active->planning->facts;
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

static bool mold_has(MarginRuleKind kind, MarginRelations relations, uint64 target) {
    return margin_outline_has(active->planning->mold, (MarginRule){relations, target, kind});
}

/* Returns the families that are forbidden. A lookup by a unique key leaves no trace of its method.
 */
static uint32 mold_scan(const RelOptInfo *rel, MarginRelations relation, List **indexes) {
    bool by_table = mold_has(MARGIN_FORBID_SEQ_SCAN, relation, 0);
    const bool by_bitmap = mold_has(MARGIN_FORBID_BITMAP_SCAN, relation, 0);
    const bool by_index = mold_has(MARGIN_FORBID_INDEX_SCAN, relation, 0) || !by_bitmap;
    List *allowed = NIL;
    ListCell *cell;

    foreach (cell, *indexes)
        if (mold_has(MARGIN_FORBID_INDEX, relation,
                     index_id(lfirst_node(IndexOptInfo, cell)->indexoid)))
            allowed = lappend(allowed, lfirst(cell));
    /* Where partitions were read in both ways, the sequential scans are taken for the empty ones'.
     */
    if (allowed != NIL && IS_OTHER_REL(rel) && rel->pages > SMALL_PARTITION_PAGES)
        by_table = false;
    *indexes = allowed;
    active->planning->lacks_index |= allowed == NIL && !by_table;
    return (by_table ? 0 : FAMILY(SEQ_SCAN)) | (by_bitmap ? 0 : FAMILY(BITMAP_SCAN)) |
           (by_index ? 0 : FAMILY(INDEX_SCAN));
}

static void steer_scan(PlannerInfo *root, RelOptInfo *rel, MarginRelations relation) {
    const MarginRecipe *recipe = active->planning->recipe;
    List *all_indexes = rel->indexlist;
    List *indexes = all_indexes;
    uint32 families = 0;
    ListCell *cell;

    for (const MarginRule *rule = recipe->rules; rule < recipe->rules + recipe->rule_count;
         rule++) {
        if (rule->relations != relation)
            continue;
        families |= rule->kind == MARGIN_FORBID_SEQ_SCAN      ? FAMILY(SEQ_SCAN)
                    : rule->kind == MARGIN_FORBID_INDEX_SCAN  ? FAMILY(INDEX_SCAN)
                    : rule->kind == MARGIN_FORBID_BITMAP_SCAN ? FAMILY(BITMAP_SCAN)
                                                              : 0;
        foreach (cell, rule->kind == MARGIN_FORBID_INDEX ? all_indexes : NIL)
            if (index_id(lfirst_node(IndexOptInfo, cell)->indexoid) == rule->target)
                indexes = list_delete_ptr(list_copy(indexes), lfirst(cell));
    }
    if (active->planning->mold != NULL && relation != 0)
        families |= mold_scan(rel, relation, &indexes);
    if ((families == 0 && indexes == all_indexes) || !can_rebuild(rel))
        return;

    forbid_also(families);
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
    forbid_also(0);
}

static pg_attribute_hot void on_rel_paths(PlannerInfo *root, RelOptInfo *rel, Index rti,
                                          RangeTblEntry *rte) {
    if (active != NULL && rte->rtekind == RTE_RELATION && !rte->inh) {
        const MarginRecipe *recipe = active->planning->recipe;
        ListCell *cell;

        statement_meet((Statement *)active->statement, rte);
        active->planning->statistics += statistics_version(rel, rte->relid);
        foreach (cell, rel->indexlist) {
            const IndexOptInfo *index = lfirst(cell);

            active->planning->schema += murmurhash32(index->indexoid);
            active->planning->offers_inexact |= !access_method_is_exact(index->relam);
            active->planning->offers_hypothetical |= index->hypothetical;
        }
        if (recipe != NULL && (recipe->rule_count > 0 || active->planning->mold != NULL))
            steer_scan(root, rel, statement_relation(active->statement, rte));
        if (active->planning->wants_facts)
            note_facts(rel, rte->relid);
    }
    if (next_rel_hook != NULL)
        next_rel_hook(root, rel, rti, rte);
}

/* ---- Joins ---- */

/* Its scans go into subplans. */
static bool is_min_or_max(const RelOptInfo *subquery) {
    const Path *path = subquery->pathlist != NIL ? linitial(subquery->pathlist) : NULL;

    while (path != NULL && (IsA(path, SubqueryScanPath) || IsA(path, ProjectionPath)))
        path = IsA(path, ProjectionPath) ? ((ProjectionPath *)path)->subpath
                                         : ((SubqueryScanPath *)path)->subpath;
    return path != NULL && IsA(path, MinMaxAggPath);
}

/* What the finished plan will show beneath this range table entry. */
static MarginRelations relations_under(const PlannerInfo *root, int rti) {
    const RelOptInfo *rel = root->simple_rel_array[rti];
    MarginRelations relations = 0;
    ListCell *cell;

    check_stack_depth();
    if (rel == NULL || (rel->reloptkind != RELOPT_BASEREL && !IS_OTHER_REL(rel)))
        return 0;
    if (rel->rtekind != RTE_SUBQUERY)
        return statement_relation(active->statement, root->simple_rte_array[rti]);
    if (is_min_or_max(rel))
        return 0;
    for (int i = 1; rel->subroot != NULL && i < rel->subroot->simple_rel_array_size; i++)
        relations |= relations_under(rel->subroot, i);
    foreach (cell, root->append_rel_list)
        if (lfirst_node(AppendRelInfo, cell)->parent_relid == (Index)rti)
            relations |= relations_under(root, (int)lfirst_node(AppendRelInfo, cell)->child_relid);
    return relations;
}

static MarginRelations relations_of(PlannerInfo *root, const RelOptInfo *rel) {
    QueryLevel *level = NULL;
    MarginRelations relations = 0;
    ListCell *cell;

    foreach (cell, active->levels)
        if (((QueryLevel *)lfirst(cell))->root == root)
            level = lfirst(cell);
    if (level == NULL) {
        level = palloc(sizeof *level);
        *level = (QueryLevel){root, palloc(root->simple_rel_array_size * sizeof relations)};
        for (int rti = 1; rti < root->simple_rel_array_size; rti++)
            level->relations[rti] = relations_under(root, rti);
        active->levels = lappend(active->levels, level);
    }
    for (int rti = -1; (rti = bms_next_member(rel->relids, rti)) >= 0;)
        relations |= level->relations[rti];
    return relations;
}

static SteeredJoin *steered_join(RelOptInfo *rel) {
    ListCell *cell;

    foreach (cell, active->joins)
        if (((SteeredJoin *)lfirst(cell))->rel == rel)
            return lfirst(cell);

    SteeredJoin *join = palloc(sizeof *join);

    *join = (SteeredJoin){.rel = rel};
    active->joins = lcons(join, active->joins);
    return join;
}

/* The planner frees the paths that the next pair's unsteered ones beat, so it gets copies. */
static List *copy_join_paths(List *paths, SteeredJoin *join) {
    List *copies = NIL;
    ListCell *cell;

    foreach (cell, paths) {
        Path *path = lfirst(cell);
        Size size = IsA(path, NestPath)    ? sizeof(NestPath)
                    : IsA(path, MergePath) ? sizeof(MergePath)
                    : IsA(path, HashPath)  ? sizeof(HashPath)
                                           : 0;

        join->abandoned |= size == 0; /* another extension's, which we cannot copy */
        copies = lappend(copies, size == 0 ? path : memcpy(palloc(size), path, size));
    }
    return copies;
}

static uint32 mold_join(MarginRelations relations, MarginRelations outer) {
    if (!mold_has(MARGIN_FORBID_OUTER_SIDE, relations, outer))
        return JOIN_METHODS;
    return (mold_has(MARGIN_FORBID_NESTED_LOOP, relations, 0) ? 0 : FAMILY(NESTED_LOOP)) |
           (mold_has(MARGIN_FORBID_MERGE_JOIN, relations, 0) ? 0 : FAMILY(MERGE_JOIN)) |
           (mold_has(MARGIN_FORBID_HASH_JOIN, relations, 0) ? 0 : FAMILY(HASH_JOIN));
}

/* Whether a rule or the mold names this join; if so, the methods that it forbids for this outer
 * side. */
static bool join_is_ruled(PlannerInfo *root, const RelOptInfo *rel, const RelOptInfo *outer,
                          uint32 *families) {
    const MarginRecipe *recipe = active->planning->recipe;
    MarginRelations relations = relations_of(root, rel);
    bool ruled = active->planning->mold != NULL && relations != 0;

    if (ruled)
        *families |= mold_join(relations, relations_of(root, outer));
    for (const MarginRule *rule = recipe->rules; rule < recipe->rules + recipe->rule_count;
         rule++) {
        if (rule->relations != relations || rule->kind < MARGIN_FORBID_NESTED_LOOP)
            continue;
        ruled = true;
        if (rule->kind == MARGIN_FORBID_NESTED_LOOP)
            *families |= FAMILY(NESTED_LOOP);
        else if (rule->kind == MARGIN_FORBID_MERGE_JOIN)
            *families |= FAMILY(MERGE_JOIN);
        else if (rule->kind == MARGIN_FORBID_HASH_JOIN)
            *families |= FAMILY(HASH_JOIN);
        else if (rule->kind == MARGIN_FORBID_JOIN || rule->target == relations_of(root, outer))
            *families |= JOIN_METHODS;
    }
    return ruled;
}

static void on_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
                          JoinType type, JoinPathExtraData *extra) {
    uint32 families = 0;
    /* GEQO has no join_rel_level, and frees its joins between attempts. */
    SteeredJoin *join = active != NULL && active->has_join_rules && !active->replaying &&
                                root->join_rel_level != NULL &&
                                join_is_ruled(root, rel, outer, &families)
                            ? steered_join(rel)
                            : NULL;

    if (join == NULL || join->abandoned) {
        if (next_join_hook != NULL)
            next_join_hook(root, rel, outer, inner, type, extra);
        return;
    }
    rel->pathlist = join->paths;
    rel->partial_pathlist = join->partial_paths;
    forbid_also(families);
    active->replaying = true;
    add_paths_to_joinrel(root, rel, outer, inner, type, extra->sjinfo, extra->restrictlist);
    active->replaying = false;
    forbid_also(0);
    join->paths = rel->pathlist;
    join->partial_paths = rel->partial_pathlist;
    rel->pathlist = copy_join_paths(join->paths, join);
    rel->partial_pathlist = copy_join_paths(join->partial_paths, join);
}

/* ---- Planning ---- */

static bool forbids_anything(const Steering *steering) {
    const MarginRecipe *recipe = steering->planning->recipe;

    return steering->forbidden != 0 || (recipe != NULL && recipe->rule_count != 0);
}

static PlannedStmt *plan_as(Steering *steering, uint32 forbidden, Query *query, const char *source,
                            int cursor_options, ParamListInfo params) {
    Steering *outer = active;
    uint32 outer_forbidden = steering_user_forbidden();
    const Cost outer_cost = disable_cost;
    PlannedStmt *stmt;

    disable_cost =
        steering != NULL && forbids_anything(steering) ? FORBIDDEN_COST : STOCK_DISABLE_COST;
    active = steering;
    scope.steering = active != NULL;
    set_flags(forbidden);
    PG_TRY();
    { stmt = next_planner(query, source, cursor_options, params); }
    PG_FINALLY();
    {
        active = outer;
        scope.steering = active != NULL;
        set_flags(outer_forbidden);
        disable_cost = outer_cost;
    }
    PG_END_TRY();
    return stmt;
}

void steering_plan(const Statement *statement, Query *query, ParamListInfo params,
                   Planning *planning) {
    const MarginRecipe *recipe = planning->recipe;
    const uint32 families = (recipe != NULL ? recipe->families : 0) |
                            (planning->mold != NULL ? margin_outline_lacks(planning->mold) : 0);
    Steering steering = {statement, planning, steering_user_forbidden(), families,
                         planning->mold != NULL};
    int options = statement->cursor_options;

    for (uint32 i = 0; recipe != NULL && i < recipe->rule_count; i++)
        steering.has_join_rules |= recipe->rules[i].kind >= MARGIN_FORBID_NESTED_LOOP;
    if ((families & FAMILY(PARALLELISM)) != 0)
        options &= ~CURSOR_OPT_PARALLEL_OK;
    planning->stmt = plan_as(&steering, steering.user_forbidden | families, query,
                             statement->source, options, params);
    if ((families & FAMILY(JIT)) != 0 && !jit_is_users_choice())
        planning->stmt->jitFlags = JIT_DROPPED;
}

/* A function that the planner evaluates may plan, and cache, statements of its own. */
pg_attribute_hot PlannedStmt *steering_plan_stock(Query *query, const char *source,
                                                  int cursor_options, ParamListInfo params) {
    if (active == NULL)
        return next_planner(query, source, cursor_options, params);

    /* Undo only what we forbade: the function may have SET clauses. */
    return plan_as(NULL, (steering_user_forbidden() & ~active->forbidden) | active->user_forbidden,
                   query, source, cursor_options, params);
}

void steering_install_hooks(planner_hook_type hook) {
    next_planner = planner_hook != NULL ? planner_hook : standard_planner;
    planner_hook = hook;
    next_rel_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = on_rel_paths;
    next_join_hook = set_join_pathlist_hook;
    set_join_pathlist_hook = on_join_paths;
}
