/* Puts in force a row of the mirror that was written for another database: by a dump, an upgrade
 * or a template. */
#pragma once

#include "shim/store/mirror.h"

/* Returns why it must wait. NULL if it is in force, or the operator has since said otherwise;
 * key is then the one that it has here. */
const char *restore_row(const MirrorRow *row, MarginVariantKey *key);
/* False if nothing that can change is in its way. */
bool restore_may_succeed(const MirrorRow *row);
