/* Takes the constants out of a variant's texts. */
#pragma once

#include "border/store.h"

MARGIN_BEGIN_C

/* packed is the MARGIN_TEXTS strings one after another, and is changed in place. Returns their new
 * size, which is never larger. It neither allocates nor fails, whatever the texts are. */
size_t margin_drop_constants(char *packed);

MARGIN_END_C
