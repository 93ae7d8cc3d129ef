/* A plan as the core sees it, and the recipes that forbid parts of one. */
#pragma once

#include "border/vocabulary.h"

MARGIN_BEGIN_C

#define MARGIN_MAX_RELATIONS 64 /* one bit each in a MarginRelations */
#define MARGIN_MAX_PLAN_NODES 2000
#define MARGIN_MAX_RULES 6
#define MARGIN_FINE_WORDS 16

/* A set of a statement's aliases. The partitions of a table share its bit. Where several tables
 * have one alias, each has a bit of its own too. */
typedef uint64_t MarginRelations;

/* Part of a plan's shape, which is saved and exported: append, never reorder. */
typedef enum MarginNodeKind {
    MARGIN_OTHER_NODE,
    MARGIN_SEQ_SCAN,
    MARGIN_INDEX_SCAN,
    MARGIN_INDEX_ONLY_SCAN,
    MARGIN_BITMAP_HEAP_SCAN,
    MARGIN_BITMAP_INDEX_SCAN,
    MARGIN_BITMAP_COMBINE,
    MARGIN_TID_SCAN,
    MARGIN_OTHER_SCAN,
    MARGIN_NESTED_LOOP,
    MARGIN_MERGE_JOIN,
    MARGIN_HASH_JOIN,
    MARGIN_HASH,
    MARGIN_SORT,
    MARGIN_INCREMENTAL_SORT,
    MARGIN_MATERIALIZE,
    MARGIN_MEMOIZE,
    MARGIN_PLAIN_AGGREGATE,
    MARGIN_SORTED_AGGREGATE,
    MARGIN_HASH_AGGREGATE,
    MARGIN_UNIQUE,
    MARGIN_WINDOW,
    MARGIN_SET_OPERATION,
    MARGIN_LIMIT,
    MARGIN_APPEND,
    MARGIN_MERGE_APPEND,
    MARGIN_GATHER,
    MARGIN_GATHER_MERGE
} MarginNodeKind;

/* How a node feeds its parent. */
typedef enum MarginLink {
    MARGIN_OUTER,
    MARGIN_INNER,
    MARGIN_MEMBER,
    MARGIN_SUBPLAN_ONCE,
    MARGIN_SUBPLAN_PER_ROW
} MarginLink;

typedef struct MarginNode {
    MarginNodeKind kind;
    MarginLink link;
    int parent; /* an earlier node; -1 for the root */
    MarginRelations relation;
    MarginRelations own_bit; /* if its alias is repeated; else 0 or the same */
    uint32_t index;          /* a hash of index_name, so that it outlives REINDEX and a dump */
    const char *index_name;
    bool parallel;
    bool backward;
    bool hashed;      /* of a set operation */
    bool lookup;      /* of one whole key in a unique index */
    bool first_match; /* a join's inner side, or a subplan, is read only up to its first match */
    double rows;
    double width;

    double table_pages;
    double table_rows;
    double all_visible; /* fraction of table_pages */
    double index_pages;
    double index_height;
    double index_selectivity;
    double correlation;

    double limit_count; /* 0: not known when planning; negative: no limit */
    double limit_offset;
    double workers;
    double distinct_keys; /* Memoize */

    /* Totals over all loops of a run that counted rows. */
    double loops;
    double actual_rows;
    double removed_rows;
    bool exhausted; /* it was read to its end */
    bool spilled;   /* past work_mem */
} MarginNode;

typedef struct MarginPlan {
    const MarginNode *nodes; /* in preorder */
    int node_count;
    double cost;
    bool drops_jit; /* which makes it another plan */
} MarginPlan;

/* Equal for plans that differ only in estimates and in how many partitions they read. 0: failed. */
uint32_t margin_plan_shape(const MarginPlan *plan);

/* Works out which nodes of a run with row counts were read to their end. */
void margin_mark_exhausted(MarginNode *nodes, int node_count, bool finished);

/* The families that a node belongs to, as a set of MarginFamily bits. */
uint32_t margin_node_families(const MarginNode *node);

/* Families of plans that a recipe can forbid, as bit numbers. */
typedef enum MarginFamily {
    MARGIN_NO_SEQ_SCAN,
    MARGIN_NO_INDEX_SCAN,
    MARGIN_NO_INDEX_ONLY_SCAN,
    MARGIN_NO_BITMAP_SCAN,
    MARGIN_NO_TID_SCAN,
    MARGIN_NO_NESTED_LOOP,
    MARGIN_NO_MERGE_JOIN,
    MARGIN_NO_HASH_JOIN,
    MARGIN_NO_SORT,
    MARGIN_NO_INCREMENTAL_SORT,
    MARGIN_NO_HASH_AGGREGATE,
    MARGIN_NO_MATERIALIZE,
    MARGIN_NO_MEMOIZE,
    MARGIN_NO_GATHER_MERGE,
    MARGIN_NO_PARALLEL_HASH,
    MARGIN_NO_PARALLEL_APPEND,
    MARGIN_NO_PARALLELISM,
    MARGIN_NO_JIT,
    /* What a cursor may need. */
    MARGIN_NO_ONE_WAY,
    MARGIN_NO_LOST_PLACE,
    /* Rewrites: each forbids the planner's own way to read the statement. */
    MARGIN_NO_FAST_START,
    MARGIN_NO_REPEATED_SUBQUERY,
    MARGIN_NO_SHARED_CTE,
    MARGIN_NO_NOT_IN,
    MARGIN_NO_OR_ACROSS_TABLES,
    MARGIN_NO_INLINED_CTE,
    MARGIN_NO_JOIN_LIMITS,
    /* All that is not in the outline that the recipe is kept with. */
    MARGIN_NO_STRAYING,
    MARGIN_FAMILIES
} MarginFamily;

#define MARGIN_REWRITES ((1U << MARGIN_NO_STRAYING) - (1U << MARGIN_NO_FAST_START))

typedef enum MarginRuleKind {
    MARGIN_FORBID_SEQ_SCAN,
    MARGIN_FORBID_INDEX, /* target: the index */
    MARGIN_FORBID_INDEX_SCAN,
    MARGIN_FORBID_BITMAP_SCAN,
    MARGIN_FORBID_NESTED_LOOP,
    MARGIN_FORBID_MERGE_JOIN,
    MARGIN_FORBID_HASH_JOIN,
    MARGIN_FORBID_JOIN,
    MARGIN_FORBID_OUTER_SIDE, /* target: the relations on that side */
    MARGIN_RULE_KINDS
} MarginRuleKind;

typedef struct MarginRule {
    MarginRelations relations;
    uint64_t target;
    uint64_t kind; /* MarginRuleKind */
} MarginRule;

/* What to forbid so that the planner makes another plan. */
typedef struct MarginRecipe {
    uint32_t families;
    uint32_t rule_count;
    MarginRule rules[MARGIN_MAX_RULES];
} MarginRecipe;

static inline bool margin_forbids_nothing(const MarginRecipe *recipe) {
    return recipe->families == 0 && recipe->rule_count == 0;
}

static inline bool margin_drops_jit(const MarginRecipe *recipe) {
    return (recipe->families >> MARGIN_NO_JIT & 1U) != 0;
}

/* It gives the default plan itself, even a generic one. */
static inline bool margin_only_drops_jit(const MarginRecipe *recipe) {
    return recipe->families == 1U << MARGIN_NO_JIT && recipe->rule_count == 0;
}

/* Enough of a plan to recognise it, and to steer back to it under other statistics. */
typedef struct MarginOutline {
    uint64_t decisions[3]; /* a Bloom filter */
    uint32_t shape;
    float cost;
    uint64_t
        fine[MARGIN_FINE_WORDS]; /* a filter that seldom errs; empty if it is from before 1.2 */
} MarginOutline;

MarginOutline margin_plan_outline(const MarginPlan *plan);
/* A shape alone does not show which branch of a UNION has which scan. */
bool margin_is_outline_of(const MarginOutline *outline, const MarginOutline *made);
/* Whether the plan may have made the decision that this rule forbids. It errs towards yes. */
bool margin_outline_has(const MarginOutline *outline, MarginRule decision);
/* Whether it has a scan or a join of just these tables, by their own bits. Others go by their
 * aliases, as do all in an outline from before 1.3. */
bool margin_outline_knows(const MarginOutline *outline, MarginRelations own_bits);
/* The first scan, or else the lowest join, that is not as the outline has it; -1 if there is none.
 */
int margin_first_stray(const MarginPlan *plan, const MarginOutline *outline);
/* What a recipe must forbid so that no family comes in which the plan lacks. */
uint32_t margin_outline_lacks(const MarginOutline *outline);

/* What one planning showed. */
typedef struct MarginSight {
    uint32_t shape;
    uint32_t schema; /* changes with the indexes on offer */
    uint32_t band;
    int32_t jit_flags;
    double cost;
    uint64_t statistics; /* a hash of what the planner went by, but the constants; 0 if unknown */
} MarginSight;

/* Groups the constants that get the same plan at a cost within 2x under the same settings. */
uint32_t margin_band_of(const MarginSettings *settings, uint64_t planner_settings, uint32_t shape,
                        double cost);

MARGIN_END_C
