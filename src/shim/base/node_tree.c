#include "shim/base/node_tree.h"

typedef struct Search {
    NodeTest test;
    void *context;
    int flags;
} Search;

static bool walk(Node *node, void *argument) {
    const Search *search = argument;

    if (node == NULL)
        return false;
    if (search->test(node, search->context))
        return true;
    if (IsA(node, Query))
        return query_tree_walker((Query *)node, walk, argument, search->flags);
    return !IsA(node, RangeTblEntry) && expression_tree_walker(node, walk, argument);
}

bool node_tree_any(const void *root, NodeTest test, void *context, int flags) {
    return walk((Node *)root, &(Search){test, context, flags});
}

typedef struct Collection {
    NodeTag tag;
    List *nodes;
} Collection;

static bool collect(Node *node, void *argument) {
    Collection *collection = argument;

    if (nodeTag(node) == collection->tag)
        collection->nodes = lappend(collection->nodes, node);
    return false;
}

List *node_tree_all(const void *root, NodeTag tag) {
    Collection collection = {tag};

    node_tree_any(root, collect, &collection, 0);
    return collection.nodes;
}

static bool passes(Oid function, void *test) {
    return (*(bool (**)(Oid))test)(function);
}

static bool calls(Node *node, void *test) {
    return check_functions_in_node(node, passes, test);
}

bool node_tree_calls(const void *root, bool (*test)(Oid function)) {
    return node_tree_any(root, calls, &test, 0);
}
