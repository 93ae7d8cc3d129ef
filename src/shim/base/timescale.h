/* TimescaleDB, known by its names alone. A hypertable's chunks count as one table. */
#pragma once

#include "shim/base/compat.h"

/* One of its nodes that only reads, and holds nothing but what its state records. */
bool timescale_is_exact_node(const Plan *plan);
bool timescale_appends_chunks(const Plan *plan);

/* InvalidOid unless the table is a chunk, or the index is a chunk's copy of one. */
Oid timescale_hypertable_of(Oid table);
Oid timescale_hypertable_index_of(Oid index);
