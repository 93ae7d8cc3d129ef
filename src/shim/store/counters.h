/* What pg_margin_status reports, and the server's allowance for trials. */
#pragma once

#include "shim/store/shared.h"

void counters_init(Counters *counters);
void counters_reset(void);
void counters_add(Counter counter, int64 amount);
int64 counters_get(Counter counter);
void counters_skip(MarginSkip skip);
int64 counters_get_skips(MarginSkip skip);

double allowance_left_ms(void);
/* charged: it counts against the allowance. */
void counters_add_trial(double ms, bool charged);
