/*
 * A planning under way, for the files that steer it. add_path() has thrown away the losers by the
 * time that a hook sees a relation, so a decision is forbidden by building that relation's paths
 * again with the matching enable_* flag off. Row estimates do not change, and a plan that needed a
 * forbidden node after all is discarded later.
 */
#pragma once

#include "shim/planner/families.h"
#include "shim/planner/planning.h"
#include "shim/statement/statement.h"

#define FAMILY(name) (1U << MARGIN_NO_##name)

typedef struct Steering {
    const Statement *statement;
    Planning *planning;
    uint32 user_forbidden;
    uint32 forbidden; /* by us */
    bool has_join_rules;
    bool replaying;
    bool has_pages;
    List *joins;
    List *levels;
    List *paged_levels; /* of PlannerInfo, whose chunks are to give one more row */
} Steering;

static inline bool enforced_has(const Steering *steering, MarginRuleKind kind,
                                MarginRelations relations, uint64 target) {
    return margin_outline_has(steering->planning->enforced, (MarginRule){relations, target, kind});
}

static inline bool enforced_knows(const Steering *steering, MarginRelations own_bits) {
    return margin_outline_knows(steering->planning->enforced, own_bits);
}

/* Until the next call, on top of what the user and the whole planning forbid. */
static inline void steering_forbid_also(const Steering *steering, uint32 families) {
    families_forbid(steering->user_forbidden | steering->forbidden | families);
}

void note_scan_facts(Steering *steering, const RelOptInfo *rel, Oid table);
void steer_scan(Steering *steering, PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *rte);
/* False if the join is left as it is. Otherwise the hook has been entered again for it. */
bool steer_join(Steering *steering, PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer,
                RelOptInfo *inner, JoinType type, JoinPathExtraData *extra);
