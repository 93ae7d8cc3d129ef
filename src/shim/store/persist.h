/* The store's two files: all of it at a clean shutdown, and pins and controls at each change. */
#pragma once

#include "shim/base/compat.h"

/* In the postmaster: loads both now, and saves the store when it exits. */
void persist_start(void);
/* Warns if they could not be made durable. */
void persist_pins(void);
