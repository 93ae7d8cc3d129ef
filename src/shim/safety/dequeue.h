/* A queue's write takes the rows that its subquery has just locked with SKIP LOCKED. It waits for
 * none of them, and which they are is a matter of chance. */
#pragma once

#include "shim/base/compat.h"

/* Whether each UPDATE, DELETE and MERGE of the table in the statement is such a write. */
bool dequeues_from(Query *statement, Oid table);
