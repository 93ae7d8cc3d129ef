#include "shim/statement/scans.h"

#include "nodes/nodeFuncs.h"

/* Only a join has a use for this field. It is no part of a query id, and it follows its table
 * through each copy that the planner makes, into its partitions and into the finished plan. */
#define NUMBER_OF(rte) ((rte)->joinmergedcols)

typedef struct Numbering {
    const Statement *statement;
    MarginRelations repeated;
    bool is_stocks; /* query */
    bool is_in_or;
    List *tables;
    List *sublinks;
} Numbering;

/* Or one that a NOT may turn into one. */
static bool is_or(const Node *node) {
    return is_orclause(node) || (is_notclause(node) && !IsA(get_notclausearg(node), SubLink));
}

/* The planner takes a subquery that each arm of an OR has out of the OR, and numbers would make
 * them unequal. So those beneath an OR get none. Others may come there from a view's columns, so at
 * two equal subqueries it returns true, and nothing is numbered. */
static bool collect(Node *node, void *context) {
    Numbering *numbering = context;

    if (node == NULL)
        return false;
    if (IsA(node, Query))
        return query_tree_walker((Query *)node, collect, context,
                                 QTW_EXAMINE_RTES_BEFORE | QTW_IGNORE_JOINALIASES);
    if (IsA(node, RangeTblEntry)) {
        const RangeTblEntry *rte = (RangeTblEntry *)node;

        if (rte->rtekind == RTE_RELATION && !numbering->is_in_or &&
            (statement_relation(numbering->statement, rte) & numbering->repeated) != 0)
            numbering->tables = lappend(numbering->tables, node);
        return false;
    }
    if (IsA(node, SubLink) && numbering->is_stocks) {
        if (list_length(numbering->sublinks) == MARGIN_MAX_RELATIONS ||
            list_member(numbering->sublinks, node))
            return true;
        numbering->sublinks = lappend(numbering->sublinks, node);
    }

    const bool was_in_or = numbering->is_in_or;

    numbering->is_in_or |= is_or(node);

    const bool has_equals = expression_tree_walker(node, collect, context);

    numbering->is_in_or = was_in_or;
    return has_equals;
}

static void number_tables(Query *query, Numbering numbering) {
    ListCell *cell;

    if (!collect((Node *)query, &numbering))
        foreach (cell, numbering.tables)
            NUMBER_OF(lfirst_node(RangeTblEntry, cell)) = foreach_current_index(cell) + 1;
    list_free(numbering.tables);
    list_free(numbering.sublinks);
}

void scans_number(const Statement *statement, Query *query) {
    if (statement->repeated != 0)
        number_tables(query, (Numbering){statement, statement->repeated, true});
}

void scans_number_copies(const Statement *statement, Query *query) {
    number_tables(query, (Numbering){statement, ~(MarginRelations)0, false});
}

MarginRelations scans_bit_of_number(const Statement *statement, long number) {
    return number > 0 && number <= MARGIN_MAX_RELATIONS - statement->alias_count
               ? UINT64CONST(1) << (MARGIN_MAX_RELATIONS - number)
               : 0;
}

MarginRelations scans_own_bit(const Statement *statement, const RangeTblEntry *rte) {
    return scans_bit_of_number(statement, rte->rtekind == RTE_RELATION ? NUMBER_OF(rte) : 0)
               ?: statement_relation(statement, rte);
}
