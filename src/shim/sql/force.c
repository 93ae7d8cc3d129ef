#include "shim/base/compat.h"

SQL_FUNCTION(pg_margin_force_query) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("not implemented yet"));
}

SQL_FUNCTION(pg_margin_force_queryid) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("not implemented yet"));
}

SQL_FUNCTION(pg_margin_freeze) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("not implemented yet"));
}
