#include "border/route.h"

#include "core/memory/runs.h"
#include "core/policy/account.h"
#include "core/policy/budget.h"
#include "core/policy/pinned_plan.h"
#include "core/policy/route.h"
#include "core/policy/schedule.h"

MarginOccasion margin_occasion(const MarginSettings *settings, const MarginCall *call) {
    return margin::occasion_of(*settings, *call, settings->runner == MARGIN_BACKGROUND);
}

MarginLapse margin_lapse_of(const MarginPlanned *planned, const MarginOutline *pinned,
                            uint32_t user_forbidden) {
    return margin::lapse_of(*planned, *pinned, user_forbidden);
}

MarginMove margin_route(const MarginSituation *situation) {
    return margin::route(*situation);
}

void margin_record_canceled_check(MarginClass *class_, double elapsed_ms) {
    margin::record_canceled_check(*class_, elapsed_ms);
}

void margin_variant_init(MarginVariant *variant, const MarginClass *class_, uint64_t variant_key) {
    margin::start_variant(*variant, *class_, variant_key);
}

void margin_record_learning(MarginClass *class_, double ms) {
    class_->learning_ms += ms;
}

void margin_note_planned(MarginClass *class_, const MarginMove *move) {
    margin::note_planned(*class_, *move);
}
