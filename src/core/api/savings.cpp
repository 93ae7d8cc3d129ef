#include "core/memory/savings.h"
#include "core/policy/account.h"

MarginSavings margin_savings_of(const MarginClass *class_) {
    return margin::savings_of(*class_);
}

double margin_role_earnings_ms(const MarginSavings *before, const MarginSavings *after) {
    return margin::role_earnings_ms(*before, *after);
}

bool margin_savings_are_lower_bound(const MarginClass *class_) {
    return margin::savings_are_lower_bound(*class_);
}

void margin_record_default_time(MarginClass *class_, double ms, bool finished) {
    margin::note_default_time(*class_, ms, finished);
}

bool margin_timing_is_paid_for(const MarginClass *class_) {
    return margin::timing_is_paid_for(*class_);
}

double margin_stake_of_bands_ms(const MarginClass *class_) {
    return margin::stake_of_bands_ms(*class_);
}

double margin_cure_saving_ms(const MarginClass *class_, bool is_index) {
    return margin::cure_saving_ms(*class_, is_index);
}

void margin_add_to_hour(MarginHour hours[MARGIN_HOURS], int64_t at, const MarginSavings *before,
                        const MarginSavings *after) {
    margin::add_to_hour(hours, at, *before, *after);
}

bool margin_hour_is_recent(const MarginHour *hour, int64_t now) {
    return margin::hour_is_recent(*hour, now);
}
