/* Makes the memory that shared.h describes. */
#pragma once

#include "shim/base/compat.h"

/* The postmaster calls on_start each time that it has made the memory. */
void memory_install_hooks(void (*on_start)(void));
/* Where there is none that is shared, a connection makes its own once it needs it. */
void memory_keep_in_connection(void);
