/* Puts a finished check into the store, with the texts that the views and an export need. */
#pragma once

#include "shim/driver/check.h"
#include "shim/store/store.h"

#define MAX_PLAN_TEXT_BYTES 16384

/* The texts that go with the check's result. They live as long as the check. */
Texts remember_texts(Check *check);
/* Only the call itself, for a review to repeat. */
void remember_sample(Check *check);

/* The same for a variant that was loaded without its constants, now that they have come again. */
void remember_constants(const Statement *statement, const MarginVariantKey *key, bool are_its_own);
/* The check's texts again, with advice, unless the variant has since left this epoch. */
void remember_advice(const MarginVariantKey *key, uint32 epoch, const Texts *texts);
/* False if the store keeps another connection's later result instead, or has no room. */
bool remember_check(const Check *check, const MarginCheckResult *result, const Texts *texts);
/* Charges its class, if it has one. */
void remember_learning(const MarginVariantKey *key, double ms);
