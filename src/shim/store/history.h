/* Where events are kept: their bounded room in the store, and their saved form. */
#pragma once

#include "shim/base/compat.h"

#include "shim/store/file.h"
#include "shim/store/shared.h"

/* Fills in its serial, and its time if it has none. */
void history_add(Event *event);
/* It takes no lock, so the postmaster may call it while others run. */
Event history_add_switch(bool enabled);
/* The first at or after this serial that is for this process to log. */
bool history_next_to_log(int64 from, Event *out);
/* Oldest first. The reader is called with no lock held, in memory that is soon reset. */
void history_read(void (*read)(const Event *event, void *context), void *context);

void history_encode(FileWriter *file);
void history_load(const MarginRecord *record);
