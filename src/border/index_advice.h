/* Which index would spare a statement most of the rows that it reads. */
#pragma once

#include "border/plan.h"

MARGIN_BEGIN_C

#define MARGIN_MAX_KEYS 8

typedef enum MarginTermKind {
    MARGIN_EQUALS,
    MARGIN_ONE_OF,
    MARGIN_IN_RANGE,
    MARGIN_FLAG,      /* a test without a value, such as IS NULL */
    MARGIN_DIFFERS,   /* <> or NOT IN */
    MARGIN_OTHER_TEST /* it has no column */
} MarginTermKind;

typedef enum MarginTermPlace { MARGIN_IN_FILTER, MARGIN_IN_INDEX, MARGIN_IN_JOIN } MarginTermPlace;

/* One of the conditions that a table's rows must all meet. */
typedef struct MarginTerm {
    MarginTermKind kind;
    int column;
    double share; /* of the rows that meet it: a guess, and for MARGIN_DIFFERS the least */
    MarginTermPlace place;
    int join; /* the node whose other side supplies the value, or -1 */
    int form; /* tells one MARGIN_FLAG from another */
} MarginTerm;

typedef struct MarginKey {
    int column;
    bool descending;
    bool nulls_first;
} MarginKey;

typedef struct MarginIndex {
    MarginKey keys[MARGIN_MAX_KEYS];
    int key_count;
    MarginTerm predicate[MARGIN_MAX_KEYS];
    int predicate_count;
    bool unique;
    int included[MARGIN_MAX_KEYS];
    int included_count;
} MarginIndex;

typedef struct MarginColumn {
    int number;
    bool has_fixed_width;
} MarginColumn;

/* What a plan asks of one table. A partition has its parent's identity and column numbers. */
typedef struct MarginDemand {
    int node;
    uint32_t table;
    const MarginTerm *terms;
    int term_count;
    /* The order that order_node wants: a sort, a Limit over a walk, or min and max. */
    MarginKey order[MARGIN_MAX_KEYS];
    int order_count;
    int order_node;
    const MarginIndex *indexes; /* those that the scan could use */
    int index_count;
    const MarginColumn *columns; /* those that it returns, or tests other than as a flag */
    int column_count;
} MarginDemand;

typedef struct MarginCountedRun {
    const MarginPlan *plan;
    const MarginDemand *demands;
    int demand_count;
} MarginCountedRun;

typedef struct MarginMissingIndex {
    uint32_t table;
    MarginIndex index; /* the included columns, if any, would spare it the table altogether */
    bool exists;       /* without them */
    bool is_served;    /* an index that exists would do, if the planner chose it */
    double rows_read;
    double rows_needed;
} MarginMissingIndex;

/* From runs of one statement's plans: at most one a table, best first. Negative: out of memory. */
int margin_find_missing_indexes(const MarginCountedRun *runs, int run_count,
                                MarginMissingIndex *out, int capacity);

typedef enum MarginIndexForm { MARGIN_PLAIN_INDEX = 1, MARGIN_COVERING_INDEX = 2 } MarginIndexForm;

/* The set of forms worth offering to the planner, the plain one first. */
unsigned margin_index_forms(const MarginMissingIndex *missing, bool has_other_cure);

MARGIN_END_C
