/* Forgets the databases and roles that no longer exist. */
#pragma once

#include "shim/base/compat.h"

/* Removes their statements, pins, controls and learned errors, also from the files. */
void sweep_dropped(void);
