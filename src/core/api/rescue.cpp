#include "border/rescue.h"

#include "core/memory/commit.h"
#include "core/policy/account.h"
#include "core/policy/rescue.h"
#include "core/policy/route.h"
#include "core/race/outlook.h"

MarginRescueBudget margin_rescue_budget(const MarginSettings *settings, const MarginCall *call,
                                        const MarginMemory *memory, const MarginRunning *running) {
    return margin::rescue_budget(*settings, *call, *memory, *running);
}

void margin_record_rescue(MarginClass *class_, const MarginCheckResult *result, double whole_ms,
                          bool is_own) {
    margin::commit_rescue(*class_, *result, whole_ms, is_own);
}

MarginOutlook margin_outlook(const MarginLoop *loop, double ran_ms) {
    return margin::outlook_of(*loop, ran_ms);
}

bool margin_holds_rows(MarginOrigin origin, int rows, double ran_ms, double held_ms) {
    return margin::holds_rows(origin, rows, ran_ms, held_ms);
}

bool margin_runs_without_workers(const MarginChoice *choice) {
    return margin::won_short_turn(*choice);
}

double margin_next_look_ms(double ran_ms) {
    return margin::next_look_ms(ran_ms);
}

double margin_spare_before_timeout_ms(const MarginCall *call) {
    return margin::spare_before_timeout_ms(*call);
}
