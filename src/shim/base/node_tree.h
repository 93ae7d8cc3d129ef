/* Searches an expression or a query, with its subqueries. */
#pragma once

#include "shim/base/compat.h"

#include "nodes/nodeFuncs.h"

typedef bool (*NodeTest)(Node *node, void *context);

/* A node is tested before its parts, so the test may change it. The flags are query_tree_walker's.
 */
bool node_tree_any(const void *root, NodeTest test, void *context, int flags);
List *node_tree_all(const void *root, NodeTag tag);
/* Also by an operator or a cast. */
bool node_tree_calls(const void *root, bool (*test)(Oid function));

/* Without the casts that only give it another type's name. */
static inline Node *node_unlabelled(const Node *node) {
    while (IsA(node, RelabelType))
        node = (Node *)((const RelabelType *)node)->arg;
    return unconstify(Node *, node);
}
