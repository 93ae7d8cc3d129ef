/* Statements that an operator has excluded, or whose verdicts they have rejected. */
#pragma once

#include "shim/base/compat.h"

#include "border/store.h"

/* The strongest MarginControlKind on this class, or 0. */
int controls_find(const MarginClassKey *key);
/* Replaces any control on the same statement and role. False if there is no room. */
bool controls_add(const MarginControl *control, int most_for_role);
/* Zero matches any. Returns how many went. */
int controls_remove(Oid dbid, Oid userid, uint64 queryid);
/* Only this one: a control for every role is not one for each. */
void controls_remove_one(const MarginControl *control);
MarginControl *controls_list(int *count);
