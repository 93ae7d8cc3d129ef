#pragma once

#include "shim/store/store.h"

/* Logs, warns or raises for a refusal under the configured bounds, as on_violation says.
 * difference is NULL if it is to be fetched from the variant that `key` names. */
void report_refusal(const MarginVariantKey *key, const MarginFinding *alarm, const char *difference,
                    const MarginClass *class_);
