/* A pin for any constants is first tried on the other constants that its class is known with. */
#pragma once

#include "shim/store/store.h"

/* Raises an error if it would harm some of these, which are Stored. */
void pin_check_other_constants(const Stored *steering, const List *known);
