/* What pg_dump, pg_restore and a database's owner do to every relation must work on ours too. */
#pragma once

#include "shim/base/compat.h"

/* The inbox is unlogged, to be in no publication, and pg_dump leaves out such a table's rows on a
 * standby. These two have it take the inbox for a logged table, and let it read one there. */
void dump_note_table_list(Query *query, const char *source);
void dump_read_inbox_as_empty(Query *query);

/* Whether the command would change nothing in the mirror or the inbox, and only fail for not owning
 * them. Raises an error for one that would empty the mirror. */
bool dump_can_pass_over(const Node *utility);
