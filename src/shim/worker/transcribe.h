/* Writes a directive as a row of the mirror: as the store has it, and by name. */
#pragma once

#include "shim/store/mirror.h"

/* row is its present one, or NULL; it is written only if it would differ. False if the directive's
 * role does not exist, so that it can have no row. thorough looks again everywhere for a missing
 * text. */
bool transcribe(Relation mirror, const Directive *directive, MirrorRow *row, bool thorough);
