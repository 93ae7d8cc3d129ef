/*
 * What each database's mirror held when this server last agreed with it. A row that has changed
 * since was changed by recovery, and the store follows it; any other difference is the store's own.
 * The file goes into a base backup with the pin file. Only the one visitor uses it.
 */
#pragma once

#include "shim/store/directives.h"

/* A list of Mark. A mirror that was dropped and made again starts with none. */
List *marks_read(Oid mirror);
bool marks_write(Oid mirror, List *marks);
void marks_forget(void);
