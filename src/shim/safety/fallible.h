/* Which expressions can raise an error for one row and not for another. */
#pragma once

#include "shim/base/compat.h"

/* It errs towards yes, and looks into subqueries. A cast, a division or a user's function can
 * fail; a comparison cannot. */
bool may_fail_by_row(Node *node);
/* The same for all of a statement but its results. */
bool conditions_may_fail(const Query *query);
