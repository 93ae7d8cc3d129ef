#pragma once

#include "shim/base/compat.h"

#include "nodes/pathnodes.h"

/* Changes with an ANALYZE of the columns that the scan uses, and when the table doubles or halves.
 */
uint32 statistics_version(const RelOptInfo *rel, Oid table);
