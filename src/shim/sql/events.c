#include "shim/base/compat.h"

SQL_FUNCTION(pg_margin_events) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("not implemented yet"));
}
