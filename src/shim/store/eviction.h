/* Makes room in a full store, under the exclusive table lock. Each returns false if pins leave
 * nothing to evict. */
#pragma once

#include "shim/store/shared.h"

bool evict_classes(void);
bool evict_variants(void);
/* Evicts variants that have texts, from the owner who holds the most bytes. */
bool evict_texts(const VariantEntry *spared);
