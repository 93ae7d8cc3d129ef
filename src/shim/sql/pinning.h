/* What pg_margin_force and pg_margin_freeze share. */
#pragma once

#include "shim/store/pins.h"

/* Whose statements the call is about. With no role named, a superuser speaks for every role and
 * anyone else for their own. */
StoreFilter pinning_target(uint64 queryid, Oid userid);
void pinning_require_no_control(const MarginClassKey *key);
void pinning_refuse_unknown(uint64 queryid);
/* Stores a list of Pin, and makes them last. */
void pinning_publish(List *pins);
