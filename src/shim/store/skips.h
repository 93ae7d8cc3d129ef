/* Why a statement was last left alone, which it has no class to remember by. */
#pragma once

#include "shim/store/shared.h"

void skips_note(uint64 queryid, MarginSkip skip);
/* In this database, for a role whose statements the current one may read. */
MarginSkip skips_find(uint64 queryid);
