/* A query id goes by the types of a statement's constants, and not by their values. So a text can
 * do without the values and still give the id that the statement has on another server. */
#pragma once

#include "shim/driver/replay.h"

/* Takes the values out of its text, its parameters and its settings. False if it cannot be read,
 * or would then have another query id. */
bool blank_statement(Replay *replay);
