/* Citus, known by its names alone. A distributed table's shards count as one table. */
#pragma once

#include "shim/base/compat.h"

/* The table or index that this one is a shard of, or else itself. */
Oid citus_distributed_relation(Oid relid);
