#include "shim/planner/steered.h"

#include "optimizer/paths.h"

#include "shim/statement/scans.h"

#define JOIN_METHODS (FAMILY(NESTED_LOOP) | FAMILY(MERGE_JOIN) | FAMILY(HASH_JOIN))

/* The paths of one join, as built under the recipe from the pairs of inputs seen so far. */
typedef struct SteeredJoin {
    RelOptInfo *rel;
    List *paths;
    List *partial_paths;
    bool abandoned;
} SteeredJoin;

/* A statement has two ways to name a table: by its alias, and by its own bit. */
typedef MarginRelations (*Naming)(const Statement *statement, const RangeTblEntry *rte);

typedef struct QueryLevel {
    PlannerInfo *root;
    Naming naming;
    MarginRelations *relations; /* by range table index */
} QueryLevel;

/* Its scans go into subplans. */
static bool is_min_or_max(const RelOptInfo *subquery) {
    const Path *path = subquery->pathlist != NIL ? linitial(subquery->pathlist) : NULL;

    while (path != NULL && (IsA(path, SubqueryScanPath) || IsA(path, ProjectionPath)))
        path = IsA(path, ProjectionPath) ? ((ProjectionPath *)path)->subpath
                                         : ((SubqueryScanPath *)path)->subpath;
    return path != NULL && IsA(path, MinMaxAggPath);
}

/* What the finished plan will show beneath this range table entry. */
static MarginRelations relations_under(Steering *steering, Naming naming, const PlannerInfo *root,
                                       int rti) {
    RelOptInfo *rel = root->simple_rel_array[rti];
    MarginRelations relations = 0;
    ListCell *cell;

    check_stack_depth();
    if (rel == NULL || (rel->reloptkind != RELOPT_BASEREL && !IS_OTHER_REL(rel)) ||
        is_dummy_rel(rel))
        return 0;
    if (rel->rtekind != RTE_SUBQUERY)
        return naming(steering->statement, root->simple_rte_array[rti]);
    if (is_min_or_max(rel))
        return 0;
    for (int i = 1; rel->subroot != NULL && i < rel->subroot->simple_rel_array_size; i++)
        relations |= relations_under(steering, naming, rel->subroot, i);
    foreach (cell, root->append_rel_list)
        if (lfirst_node(AppendRelInfo, cell)->parent_relid == (Index)rti)
            relations |= relations_under(steering, naming, root,
                                         (int)lfirst_node(AppendRelInfo, cell)->child_relid);
    return relations;
}

static MarginRelations relations_of(Steering *steering, Naming naming, PlannerInfo *root,
                                    const RelOptInfo *rel) {
    QueryLevel *level = NULL;
    MarginRelations relations = 0;
    ListCell *cell;

    foreach (cell, steering->levels)
        if (((QueryLevel *)lfirst(cell))->root == root &&
            ((QueryLevel *)lfirst(cell))->naming == naming)
            level = lfirst(cell);
    if (level == NULL) {
        level = palloc(sizeof *level);
        *level = (QueryLevel){root, naming, palloc(root->simple_rel_array_size * sizeof relations)};
        for (int rti = 1; rti < root->simple_rel_array_size; rti++)
            level->relations[rti] = relations_under(steering, naming, root, rti);
        steering->levels = lappend(steering->levels, level);
    }
    for (int rti = -1; (rti = bms_next_member(rel->relids, rti)) >= 0;)
        relations |= level->relations[rti];
    return relations;
}

static SteeredJoin *steered_join(Steering *steering, RelOptInfo *rel) {
    ListCell *cell;

    foreach (cell, steering->joins)
        if (((SteeredJoin *)lfirst(cell))->rel == rel)
            return lfirst(cell);

    SteeredJoin *join = palloc(sizeof *join);

    *join = (SteeredJoin){.rel = rel};
    steering->joins = lcons(join, steering->joins);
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

static uint32 enforce_join(Steering *steering, PlannerInfo *root, const RelOptInfo *rel,
                           const RelOptInfo *outer) {
    const Naming naming = enforced_knows(steering, relations_of(steering, scans_own_bit, root, rel))
                              ? scans_own_bit
                              : statement_relation;
    const MarginRelations relations = relations_of(steering, naming, root, rel);

    if (!enforced_has(steering, MARGIN_FORBID_OUTER_SIDE, relations,
                      relations_of(steering, naming, root, outer)))
        return JOIN_METHODS;
    return (enforced_has(steering, MARGIN_FORBID_NESTED_LOOP, relations, 0) ? 0
                                                                            : FAMILY(NESTED_LOOP)) |
           (enforced_has(steering, MARGIN_FORBID_MERGE_JOIN, relations, 0) ? 0
                                                                           : FAMILY(MERGE_JOIN)) |
           (enforced_has(steering, MARGIN_FORBID_HASH_JOIN, relations, 0) ? 0 : FAMILY(HASH_JOIN));
}

/* Whether a rule or the outline names this join; if so, the methods that it forbids for this outer
 * side. */
static bool join_is_ruled(Steering *steering, PlannerInfo *root, const RelOptInfo *rel,
                          const RelOptInfo *outer, uint32 *families) {
    const MarginRecipe *recipe = steering->planning->recipe;
    MarginRelations relations = relations_of(steering, statement_relation, root, rel);
    bool ruled = steering->planning->enforced != NULL && relations != 0;

    if (ruled)
        *families |= enforce_join(steering, root, rel, outer);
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
        else if (rule->kind == MARGIN_FORBID_JOIN ||
                 rule->target == relations_of(steering, statement_relation, root, outer))
            *families |= JOIN_METHODS;
    }
    return ruled;
}

bool steer_join(Steering *steering, PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer,
                RelOptInfo *inner, JoinType type, JoinPathExtraData *extra) {
    uint32 families = 0;

    /* GEQO has no join_rel_level, and frees its joins between attempts. */
    if (!steering->has_join_rules || steering->replaying || root->join_rel_level == NULL ||
        !join_is_ruled(steering, root, rel, outer, &families))
        return false;

    SteeredJoin *join = steered_join(steering, rel);

    if (join->abandoned)
        return false;
    rel->pathlist = join->paths;
    rel->partial_pathlist = join->partial_paths;
    steering_forbid_also(steering, families);
    steering->replaying = true;
    add_paths_to_joinrel(root, rel, outer, inner, type, extra->sjinfo, extra->restrictlist);
    steering->replaying = false;
    steering_forbid_also(steering, 0);
    join->paths = rel->pathlist;
    join->partial_paths = rel->partial_pathlist;
    rel->pathlist = copy_join_paths(join->paths, join);
    rel->partial_pathlist = copy_join_paths(join->partial_paths, join);
    return true;
}
