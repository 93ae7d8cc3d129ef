#pragma once

#include "shim/base/compat.h"

/* Whether the role may run the plan. Other extensions are not asked: one that audits expects a
 * statement under way. */
bool permissions_check(PlannedStmt *stmt, bool raise);
