#include "border/feedback.h"

#include "core/memory/bounds.h"
#include "core/memory/runs.h"
#include "core/plan/eager.h"
#include "core/policy/account.h"
#include "core/policy/compiling.h"
#include "core/policy/feedback.h"
#include "core/policy/schedule.h"
#include "core/policy/teach.h"

MarginLesson margin_teach(const MarginSettings *settings, const MarginCall *call,
                          const MarginRole *role, MarginClass *class_, MarginVariant *variant,
                          const MarginExecution *execution) {
    return margin::teach(*settings, *call, *role, class_, variant, *execution);
}

void margin_record_sizes(MarginVariant *variant, const MarginPlan *counted) {
    margin::record_sizes(*variant, *counted);
}

void margin_note_compiling(MarginClass *class_, const MarginExecution *execution) {
    margin::note_compiling(*class_, *execution);
}

void margin_role_earn(MarginRole *role, double ms) {
    margin::earn(*role, ms);
}

void margin_role_learn(MarginRole *role, double cost, double ms) {
    margin::learn(*role, cost, ms);
}

void margin_role_calibrate(MarginRole *role, const MarginFinding *finding) {
    margin::calibrate(*role, *finding);
}

double margin_work_ms(double elapsed_ms, double cpu_ms, int workers, double reads, double io_ms,
                      double read_ms) {
    return margin::work_ms(elapsed_ms, cpu_ms, workers, reads, io_ms, read_ms);
}

bool margin_ran_long(const MarginSettings *settings, double ms) {
    return margin::is_long(*settings, ms);
}

void margin_record_refused_call(MarginClass *class_, MarginVariant *variant, int64_t now) {
    margin::record_refused_call(*class_, variant, now);
}

bool margin_take_log_turn(MarginClass *class_, double interval_ms, int64_t now) {
    return margin::take_log_turn(*class_, interval_ms, now);
}
