/* Where a statement's constants may go besides shared memory: see pg_margin.keep_constants. */
#pragma once

#include "shim/store/store.h"

/* Each gives the texts themselves, or a copy without the constants. */
Texts texts_to_show(const Texts *texts);
Texts texts_to_save(const Texts *texts, bool were_saved_whole);

/* A guess can be tested against a hash of constants, so only a plan that was chosen for them keeps
 * theirs. These give the records as they may be saved, with the class held. */
MarginClass class_to_save(const MarginClass *class_);
MarginClass locked_class_to_save(const Locked *locked);
MarginRecord locked_variant_to_save(const Locked *locked);
