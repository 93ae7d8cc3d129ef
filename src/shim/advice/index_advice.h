/* Names the indexes that a statement lacks, as commands. */
#pragma once

#include "border/index_advice.h"
#include "shim/advice/advice_item.h"
#include "shim/statement/statement.h"

/* Returns a list of Advice. */
List *index_advice(const Statement *statement, const MarginCountedRun *runs, int run_count,
                   bool has_other_cure);
