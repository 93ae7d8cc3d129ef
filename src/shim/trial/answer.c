#include "shim/trial/answer.h"

#include "access/detoast.h"
#include "catalog/pg_collation.h"
#include "common/hashfn.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

/* These keep the digest cheap. Past the first only the rows are counted; past the second, bytes. */
#define MOST_VALUES 100000
#define LONGEST_VALUE 256

typedef struct Column {
    int number;
    FmgrInfo *hash;
    bool by_size_if_long;
} Column;

typedef struct Receiver {
    DestReceiver base;
    const AnswerForm *form;
    MemoryContext scratch;
    Column *columns;
    int column_count;
    uint64 rows;
    uint64 sum;
} Receiver;

static bool hashes_values(const Receiver *receiver) {
    return receiver->column_count > 0 && receiver->rows * receiver->column_count <= MOST_VALUES;
}

static void start(DestReceiver *self, int operation, TupleDesc row) {
    Receiver *receiver = (Receiver *)self;

    receiver->columns = palloc(row->natts * sizeof(Column));
    for (int i = 0; i < row->natts; i++) {
        const FormData_pg_attribute *attribute = TupleDescAttr(row, i);

        if (!bms_is_member(i, receiver->form->columns))
            continue;

        TypeCacheEntry *type = lookup_type_cache(attribute->atttypid, TYPECACHE_HASH_PROC_FINFO);

        if (OidIsValid(type->hash_proc))
            receiver->columns[receiver->column_count++] =
                (Column){i, &type->hash_proc_finfo,
                         attribute->attlen == -1 && type->hash_proc != F_HASH_NUMERIC};
    }
}

/* A value that was toasted is as long as one that was not. */
static uint64 hash_of(const Column *column, Datum value) {
    Size size = column->by_size_if_long ? toast_raw_datum_size(value) : 0;

    return size > LONGEST_VALUE
               ? size
               : DatumGetUInt32(FunctionCall1Coll(column->hash, C_COLLATION_OID, value));
}

static bool receive(TupleTableSlot *slot, DestReceiver *self) {
    Receiver *receiver = (Receiver *)self;
    uint64 hash = 0;

    receiver->rows++;
    if (!hashes_values(receiver))
        return true;

    MemoryContext caller = MemoryContextSwitchTo(receiver->scratch);

    for (int i = 0; i < receiver->column_count; i++) {
        const Column *column = &receiver->columns[i];
        bool is_null;
        Datum value = slot_getattr(slot, column->number + 1, &is_null);

        hash = hash_combine64(hash, is_null ? PG_UINT64_MAX : hash_of(column, value));
    }
    receiver->sum += hash_bytes_extended((const unsigned char *)&hash, sizeof hash, 0);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(receiver->scratch);
    return true;
}

static void do_nothing(DestReceiver *self) {}

DestReceiver *answer_receiver(const AnswerForm *form) {
    Receiver *receiver = palloc(sizeof *receiver);

    *receiver = (Receiver){
        {receive, start, do_nothing, do_nothing, DestNone},
        form,
        AllocSetContextCreate(CurrentMemoryContext, "pg_margin answer", ALLOCSET_SMALL_SIZES)};
    return &receiver->base;
}

uint64 answer_digest(const DestReceiver *self) {
    const Receiver *receiver = (const Receiver *)self;

    return (receiver->rows + (hashes_values(receiver) ? receiver->sum : 0)) << 1 | 1;
}
