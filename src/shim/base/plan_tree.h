/* PostgreSQL has no walker for a finished plan. */
#pragma once

#include "shim/base/compat.h"

/* The inputs of a node that has a list of them. */
List *plan_tree_members(Plan *plan);
/* Those, and all others. */
List *plan_tree_inputs(Plan *plan);
/* What a node evaluates, for a walker. */
List *plan_tree_expressions(const Plan *plan);
/* The same for what a write evaluates with the rows that it is given. */
List *plan_tree_write_expressions(const ModifyTable *write);
/* Where each node of a tree is kept, as Plan **. Parents come before their inputs. */
List *plan_tree_places(Plan **root);
/* The same for the main tree and all subplans. */
List *plan_tree_all_places(PlannedStmt *stmt);
/* It gives no row until its input has ended. */
bool plan_tree_reads_input_whole(const Plan *plan);
/* The index that this node scans, or InvalidOid. */
Oid plan_tree_index(const Plan *plan);
