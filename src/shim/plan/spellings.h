/* Values that are equal and not the same, such as 1.0 and 1.00. A group or min() keeps whichever
 * comes first, and that depends on the plan. */
#pragma once

#include "shim/base/compat.h"

bool collation_makes_ties(Oid collation);
bool has_one_spelling(const Node *value);
bool has_usual_equality(const SortGroupClause *key, const Node *value);
bool keys_merge_spellings(const List *keys, List *targets);
bool set_merges_spellings(const SetOperationStmt *set);
