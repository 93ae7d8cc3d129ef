#include "shim/statement/query_id.h"

pg_attribute_hot uint64 query_id_of(const Query *query, const char *source) {
    Query scratch = *query;
    int saved = compute_query_id;

    compute_query_id = COMPUTE_QUERY_ID_ON;
    PG_TRY();
    { compat_jumble(&scratch, source); }
    PG_FINALLY();
    { compute_query_id = saved; }
    PG_END_TRY();
    return scratch.queryId;
}
