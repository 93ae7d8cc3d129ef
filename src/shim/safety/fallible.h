/* Which expressions can raise an error for one row and not for another. */
#pragma once

#include "shim/base/compat.h"

/* It errs towards yes, and looks into subqueries. A cast, a division or a user's function can
 * fail; a comparison cannot. */
bool may_fail_by_row(Node *node);
/* Not so a comparison with a value that is the same for all rows, such as a setting's. */
bool may_fail_after_passing_row(Node *condition);
/* The same as may_fail_by_row for all of a statement but its results. */
bool conditions_may_fail(const Query *query);
