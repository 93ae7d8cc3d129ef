/* What lsyscache.h does not tell. */
#pragma once

#include "shim/base/compat.h"

/* InvalidOid if the function is gone. */
Oid function_language(Oid function);
/* Negative if the table has never been analyzed, and 0 if it is gone. */
double table_tuples(Oid table);
