/* Refuses, under guard, what no rollback undoes. A STABLE function can reach all of it. */
#pragma once

#include "shim/base/compat.h"

void effects_install_hooks(void);
/* From here a refusal stops the work, even if a function catches the error. Call it inside PG_TRY,
 * which takes its error context off again. */
void effects_begin(void);
/* Whether the work has made a setting or left a cursor open, as a real run would have to. */
bool effects_were_left(void);
/* Returns whether anything was refused. */
bool effects_end(void);
/* Whether the expression calls a function that a trial refuses. */
bool effects_may_be_refused(Node *expression);

/* For starting a plan of which nothing is evaluated. */
void effects_allow_functions(bool allow);
