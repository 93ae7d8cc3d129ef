/*
 * What each database's mirror held when this server last agreed with it. A row that has changed
 * since was changed by recovery, and the store follows it; any other difference is the store's own.
 * Only the one visitor uses the file, and the postmaster before it.
 */
#pragma once

#include "shim/store/directives.h"

/* A list of Mark, in which a blank one says that the mirror has been seen. One that was dropped and
 * made again has not. */
List *marks_read(Oid mirror);
bool marks_write(Oid mirror, List *marks);
/* From now on, each difference from a mirror that has been seen is the mirror's. */
void marks_take_from_store(void);
/* Their rows become news. */
void marks_forget_some(HTAB *identities);
void marks_forget(void);
