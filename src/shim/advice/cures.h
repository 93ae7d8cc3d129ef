/* A cure as it is stored: with what it takes to tell, later, whether it has been applied. */
#pragma once

#include "shim/advice/advice_item.h"

typedef struct Cure {
    const char *cause;
    const char *command;
    const char *keys;      /* of an index, as in Advice */
    const char *predicate; /* of an index; or the setting, as name=value */
    Oid table;
    int64 signs; /* of its being applied, as many as there were before */
    int64 index_bytes;
    int64 writes; /* of rows to the table, by `advised_at` */
    TimestampTz advised_at;
    int64 names; /* of the table and its columns, in the command */
} Cure;

/* For MARGIN_TEXT_CURE_FACTS, from a list of Advice for this role's statement. */
char *cures_to_text(const List *all, Oid role);
/* A list of Cure. */
List *cures_from_text(const char *text);

/* Also if its table is gone. */
bool cure_is_applied(const Cure *cure, Oid role);
/* Neither applied, nor broken by a name that has gone. */
bool cure_is_open(const Cure *cure, Oid role);
/* NaN if it cannot be told yet. */
double cure_writes_per_second(const Cure *cure);
