/* The server's savings by the hour, which follow from the changes in its classes'. */
#pragma once

#include "shim/store/file.h"
#include "shim/store/shared.h"

/* For store.c, before it lets go of a class. */
void hours_follow(ClassEntry *entry);
/* Copies those of the last week, and counts them. */
int hours_read(MarginHour out[MARGIN_HOURS]);
void hours_reset(void);

void hours_encode(FileWriter *file);
void hours_load(const MarginHour *hour);
