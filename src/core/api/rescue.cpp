#include "border/rescue.h"

#include "core/memory/commit.h"
#include "core/policy/patience.h"
#include "core/policy/steadiness.h"

bool margin_is_steady(const MarginSteadiness *steadiness) {
    return margin::is_steady(*steadiness);
}

void margin_note_steadiness(MarginSteadiness *steadiness, double ms, bool has_new_statistics) {
    margin::note_steadiness(*steadiness, ms, has_new_statistics);
}

MarginRescueTerms margin_rescue_terms(const MarginSettings *settings, const MarginCall *call,
                                      const MarginMemory *memory, const MarginRunning *running) {
    return margin::rescue_terms(*settings, *call, *memory, *running);
}

void margin_record_rescue(MarginClass *class_, const MarginCheckResult *result, double ran_ms,
                          bool is_own) {
    margin::commit_rescue(*class_, *result, ran_ms, is_own);
}
