/*
 * A lease is this connection's note that a hot class, or one of its variants, is at rest. While it
 * lasts, the statement is planned as a quiet one and its routine executions are only counted, all
 * without a lock. It ends after a second, and at once if the class changes.
 */
#pragma once

#include "shim/driver/learn.h"

typedef enum LeaseKind {
    NO_LEASE,
    CLASS_LEASE, /* for all constants that have no variant and have not run long */
    VARIANT_LEASE
} LeaseKind;

LeaseKind lease_kind(const MarginVariantKey *key);
/* The same, but none where the user is to be told something at each planning. */
LeaseKind lease_kind_for_planning(const MarginVariantKey *key);
/* Counts a routine execution. False if no lease covers it. */
bool lease_count(const Execution *execution);
void lease_renew(const Execution *execution, bool has_variant);
