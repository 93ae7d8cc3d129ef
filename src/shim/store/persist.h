/* The store's two files: all of it at a shutdown, and pins and controls at each change. */
#pragma once

#include "shim/base/compat.h"

/* In the postmaster: makes the shared store, loads both into it, and saves it at exit. */
void persist_install_hooks(void);
/* Warns if they could not be made durable. */
void persist_pins(void);
