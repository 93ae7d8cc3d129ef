#include "border/rescue.h"

#include "core/memory/commit.h"
#include "core/policy/account.h"
#include "core/policy/rescue.h"

MarginRescueBudget margin_rescue_budget(const MarginSettings *settings, const MarginCall *call,
                                        const MarginMemory *memory, const MarginRunning *running) {
    return margin::rescue_budget(*settings, *call, *memory, *running);
}

void margin_record_rescue(MarginClass *class_, const MarginCheckResult *result, double ran_ms,
                          bool is_own) {
    margin::commit_rescue(*class_, *result, ran_ms, is_own);
}

double margin_spare_before_timeout_ms(const MarginCall *call) {
    return margin::spare_before_timeout_ms(*call);
}
