#include "border/store.h"

#include "core/memory/eviction.h"
#include "core/memory/verdict.h"

bool margin_pin(MarginVariant *variant) {
    return margin::pin(*variant);
}

bool margin_reject(MarginVariant *variant) {
    return margin::reject(*variant);
}

bool margin_release(MarginVariant *variant) {
    return margin::release(*variant);
}

void margin_import(MarginVariant *variant, const MarginRecipe *recipe, const MarginOutline *outline,
                   double replaced_ms, double winner_ms, int64_t now) {
    margin::import_verdict(*variant, *recipe, *outline, replaced_ms, winner_ms, now);
}

double margin_worth(int64_t last_seen, double stake_ms, int64_t now) {
    return margin::worth(last_seen, stake_ms, now);
}

size_t margin_choose_victims(MarginTenant *tenants, size_t count) {
    return margin::choose_victims(tenants, count);
}
