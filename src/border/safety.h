/* Whether a rival can run in the default plan's place unnoticed, and what that takes. */
#pragma once

#include "border/linkage.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

MARGIN_BEGIN_C

typedef enum MarginOrderKind {
    MARGIN_BY_KEY,
    MARGIN_BY_PLACE,       /* in a table, or in the rows of a function or a list */
    MARGIN_BY_FIRST_PLACE, /* where a row was before its updates within a page */
    MARGIN_BY_INDEX,
    MARGIN_BY_SORTING, /* as a sort leaves the ties of the order that follows */
    MARGIN_BY_PART,    /* of a node that has several inputs */
    MARGIN_BY_CHANCE   /* a hash table, parallel workers, or the locks of others */
} MarginOrderKind;

typedef struct MarginOrderTerm {
    MarginOrderKind kind;
    uint64_t of; /* a hash of the key, table or index */
} MarginOrderTerm;

/* Each term parts the rows that the earlier ones leave equal, and none are equal after the last. */
typedef struct MarginOrder {
    const MarginOrderTerm *terms;
    size_t count;
    bool passes_hash_join; /* which keeps the order only while it has one batch */
} MarginOrder;

/* Whether a program that relies on the default plan's order of the same rows can rely on the
 * rival's. */
bool margin_keeps_order(const MarginOrder *planners, const MarginOrder *rival);

/* Whether some rows are equal in every key, and an index gives those a steady order. */
bool margin_has_steady_ties(const MarginOrder *order);

/* How a rival differs from the default plan, as a set of bits. */
typedef enum MarginRisk {
    MARGIN_OTHER_PLAN = 1 << 0,  /* and not the same one without JIT */
    MARGIN_MAY_FAIL = 1 << 1,    /* in an expression, on a row that the default plan passes over */
    MARGIN_MAY_EXHAUST = 1 << 2, /* temporary space or memory */
    MARGIN_CUTS_TIES = 1 << 3,
    MARGIN_NEEDS_ONE_BATCH = 1 << 4,
    MARGIN_REORDERS = 1 << 5,   /* the rows that it locks, writes or numbers */
    MARGIN_FAILS_LATE = 1 << 6, /* or crawls, where no trial or rehearsal would show it */
    MARGIN_HAS_EFFECTS = 1 << 7,
    MARGIN_UNSAFE_TO_REHEARSE = 1 << 8,
    MARGIN_RESCANS_TARGET = 1 << 9 /* which grows as it writes, and not in a trial */
} MarginRisk;

typedef enum MarginSafeguard {
    MARGIN_NO_SAFEGUARD, /* it is the default plan, or the one that an operator has named */
    MARGIN_GIVES_WAY, /* before it starts, if the catalog, a lock or the transaction calls for it */
    MARGIN_HOLDS_ROWS, /* also while it runs: its rows are held back until it cannot fail */
    MARGIN_REHEARSES,  /* its reading part runs first, and only if that succeeds all of it */
    MARGIN_NEEDS_PIN
} MarginSafeguard;

MarginSafeguard margin_safeguard(uint32_t risks);

MARGIN_END_C
