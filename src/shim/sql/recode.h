/* Texts that were stored by a connection to another database. */
#pragma once

#include "shim/base/compat.h"

/* That of this database, if the other is gone. */
int recode_encoding_of(Oid dbid);
/* Into this database's encoding, with ? for what it lacks and never an error. Returns the text
 * itself if it needs no conversion. */
const char *recode(const char *text, int encoding);
