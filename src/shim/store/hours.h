/* The server's savings by the hour, which follow from the changes in its classes'. */
#pragma once

#include "shim/store/file.h"
#include "shim/store/shared.h"

void hours_add(TimestampTz at, const MarginSavings *before, const MarginSavings *after);
/* Copies those of the last week, and counts them. */
int hours_read(MarginHour out[MARGIN_HOURS]);
void hours_reset(void);

void hours_encode(FileWriter *file);
void hours_load(const MarginHour *hour);
