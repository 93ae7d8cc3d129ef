#include "border/records.h"

#include "core/memory/bounds.h"
#include "core/memory/runs.h"
#include "core/policy/account.h"

double margin_role_ms_per_cost(const MarginRole *role) {
    return margin::ms_per_cost(*role);
}

double margin_role_bound(const MarginSettings *settings, const MarginRole *role) {
    return margin::role_bound(*settings, *role);
}

double margin_variant_stake_ms(const MarginVariant *variant) {
    return margin::stake_ms(*variant);
}

double margin_variant_slowdown(const MarginVariant *variant) {
    return margin::slowdown(*variant);
}

double margin_allowance_left(const MarginAllowance *allowance, double share, double burst_ms,
                             int64_t now) {
    return margin::allowance_left(*allowance, share, burst_ms, now);
}

void margin_allowance_spend(MarginAllowance *allowance, double share, double spent_ms,
                            int64_t now) {
    margin::allowance_spend(*allowance, share, spent_ms, now);
}

const char *margin_choice_reason(const MarginChoice *choice) {
    return margin_has_lapsed(choice)
               ? margin_lapse_text(static_cast<MarginLapse>(choice->lapse))
               : margin_grounds_text(static_cast<MarginGrounds>(choice->grounds));
}
