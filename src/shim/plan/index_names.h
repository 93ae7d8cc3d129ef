/* Indexes are known by name, so that a verdict outlives REINDEX and can move between clusters. */
#pragma once

#include "shim/base/compat.h"

/* The index itself, or the topmost partitioned index that it belongs to. */
Oid index_root(Oid index);
uint32 index_id(Oid index);
uint32 index_id_of_name(const char *name);
/* 0 unless the index is unique. */
int index_unique_columns(Oid index);
