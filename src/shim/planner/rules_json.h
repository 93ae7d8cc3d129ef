/* A recipe as JSON that names relations and indexes, for export and import. */
#pragma once

#include "shim/base/compat.h"

#include "utils/jsonb.h"

#include "shim/planner/steering.h"

/* facts: of ScanFacts, for the indexes' names. */
char *rules_to_json(const MarginRecipe *recipe, const Statement *statement, List *facts);
/* With a NULL statement it only checks the form. It raises an error for what it cannot use,
 * and with needs_indexes for a forbidden index that does not exist. */
MarginRecipe rules_from_json(JsonbContainer *rules, const Statement *statement, bool needs_indexes);
