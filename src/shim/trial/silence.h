/* Keeps our work from the client, from the log, and from extensions that record statements. */
#pragma once

#include "shim/base/compat.h"

/* The client gets no notice in between. */
void silence_begin(void);
void silence_end(void);
/* These last until the transaction, the subtransaction or the nest level of settings ends. */
void silence_statistics(void);
void silence_logs(void);

/* In a subtransaction. A setting that this server lacks is left out. */
void set_until_rollback(const char *name, const char *value);
