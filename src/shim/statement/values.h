/* Hashes of literals and parameters, which tell one set of constants from another. */
#pragma once

#include "shim/base/compat.h"

/* A statement with a larger value is left alone: each of its plans would hold a copy. */
#define MAX_VALUE_BYTES ((Size)1024 * 1024)
/* A larger parameter goes by its size, so that an execution's work does not grow with it. */
#define MAX_HASHED_BYTES ((Size)2048)

/* Of a value of variable length. It takes no longer for a large one, and may then be rough. */
Size value_size(Datum value);
uint64 value_hash(Datum value, bool is_null, bool by_value, int length);

/* The Const nodes of the statement's own text, in its order. */
List *literals_of(Query *query);

/* As value_hash, but the same on any server: that of an enum is of its label. */
uint64 value_portable_hash(Datum value, bool is_null, Oid type);
