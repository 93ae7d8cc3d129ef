/* The learned error of each role in each database. */
#pragma once

#include "shim/base/compat.h"

#include "border/records.h"

MarginRole roles_get(Oid dbid, Oid userid);
void roles_learn(Oid dbid, Oid userid, double cost, double ms);
void roles_earn(Oid dbid, Oid userid, double ms);
void roles_put(Oid dbid, Oid userid, const MarginRole *role);
void roles_calibrate(Oid dbid, Oid userid, const MarginFinding *settled);
/* InvalidOid matches any. */
void roles_forget(Oid dbid, Oid userid);
