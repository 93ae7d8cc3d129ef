/* Says why a plan's estimates failed and which index it lacks, from the rows that its scans really
 * read. */
#pragma once

#include "shim/advice/advice_item.h"
#include "shim/driver/check.h"

/* The rival that the check measured faster than the default plan, or 0. */
int advice_winner(const Check *check);
/* Runs the default plan and any winner once more, counting rows. Returns a list of Advice. */
List *advice_find(Check *check, double budget_ms, bool charged);
