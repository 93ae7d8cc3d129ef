/* What we read and change of just-in-time compilation. */
#pragma once

#include "shim/base/compat.h"

#include "jit/jit.h"

/* The flags of a plan that does without. They compile nothing, and the planner never sets them. */
#define JIT_DROPPED PGJIT_EXPR

/* The setting comes from the session or the function, and so is the user's word. */
bool jit_is_users_choice(void);
/* By the clock on the wall. Code is generated when a plan starts, and the rest is done as it runs.
 */
double jit_generation_ms(const EState *estate);
double jit_running_ms(const EState *estate);
