// What searches and trials are worth.
#pragma once

#include "border/route.h"

namespace margin {

// A first race may cost up to this many times the statement's own run time.
constexpr double kCreditRuns = 30;

// Whether the class can race another set of constants before they have earned it.
bool has_credit(const MarginClass &class_);

// The share of its time that a race is expected to save, from the class's earlier races.
double expected_gap(const MarginClass &class_);

// What may still be spent on these constants, if their default plan takes default_ms.
double affordable_ms(const MarginMemory &memory, double default_ms);

// What learning_share has left the class: a share of its time and of its savings, less its
// spending.
double account_ms(const MarginSettings &settings, const MarginClass &class_);
// The most that one execution of this length spends, and the other way round.
double most_to_spend(double run_ms);
double run_to_spend(double ms);

// Whether the time run since the last check dwarfs what that check cost.
bool renewal_is_due(const MarginVariant &variant);

double allowance_left(const MarginAllowance &allowance, double share, double burst_ms, int64_t now);
void allowance_spend(MarginAllowance &allowance, double share, double spent_ms, int64_t now);

} // namespace margin
