#include "border/worker.h"

#include "core/policy/account.h"

double margin_expected_gain_ms(const MarginClass *class_) {
    return margin::expected_gain_ms(*class_);
}

double margin_contention(int running, int cpus) {
    return margin::contention(running, cpus);
}

bool margin_cpus_are_busy(double contention, double balance_ms, bool is_resting) {
    return margin::cpus_are_busy(contention, balance_ms, is_resting);
}

bool margin_job_gives_way(double busy_ms) {
    return margin::job_gives_way(busy_ms);
}

double margin_rest_after_job_ms(double busy_ms, int cpus) {
    return margin::rest_after_job_ms(busy_ms, cpus);
}
