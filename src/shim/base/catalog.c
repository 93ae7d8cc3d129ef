#include "shim/base/catalog.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "utils/syscache.h"

Oid function_language(Oid function) {
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

    if (!HeapTupleIsValid(tuple))
        return InvalidOid;

    const Oid language = ((Form_pg_proc)GETSTRUCT(tuple))->prolang;

    ReleaseSysCache(tuple);
    return language;
}

double table_tuples(Oid table) {
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table));

    if (!HeapTupleIsValid(tuple))
        return 0;

    const double tuples = ((Form_pg_class)GETSTRUCT(tuple))->reltuples;

    ReleaseSysCache(tuple);
    return tuples;
}
