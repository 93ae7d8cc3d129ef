#include "shim/planner/statistics_version.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "common/hashfn.h"
#include "optimizer/optimizer.h"
#include "utils/syscache.h"

/* ANALYZE writes each column's statistics anew. */
uint32 statistics_version(const RelOptInfo *rel, Oid table) {
    uint32 version = murmurhash32((uint32)ilogb(rel->tuples + 1));
    Bitmapset *columns = NULL;
    ListCell *cell;

    pull_varattnos((Node *)rel->reltarget->exprs, rel->relid, &columns);
    foreach (cell, rel->baserestrictinfo)
        pull_varattnos((Node *)lfirst_node(RestrictInfo, cell)->clause, rel->relid, &columns);
    for (int i = -1; (i = bms_next_member(columns, i)) >= 0;) {
        HeapTuple row = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table),
                                        Int16GetDatum(i + FirstLowInvalidHeapAttributeNumber),
                                        BoolGetDatum(false));

        if (!HeapTupleIsValid(row))
            continue;
        version += murmurhash32(HeapTupleHeaderGetRawXmin(row->t_data) ^
                                ItemPointerGetOffsetNumber(&row->t_self) << 20);
        ReleaseSysCache(row);
    }
    return version;
}
