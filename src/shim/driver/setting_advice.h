/* Advice that needs no further run: for the two winners that a setting would make the planner's own
 * choice, and for a page whose ties keep the rivals out. */
#pragma once

#include "shim/driver/advice.h"

/* A list of Advice, about no table. */
List *setting_advice(Check *check);
/* Into MARGIN_TEXT_ADVICE and MARGIN_TEXT_CURE, a line each, and into MARGIN_TEXT_CURE_FACTS. */
void advice_write(List *all, const char **texts);
