#include "border/worker.h"

#include "core/policy/worker.h"

double margin_promise_of(const MarginClass *class_) {
    return margin::promise_of(*class_);
}

double margin_contention(const MarginLoad *load) {
    return margin::contention(*load);
}

bool margin_cpus_are_busy(const MarginLoad *load, double balance_ms, bool is_resting) {
    return margin::cpus_are_busy(*load, balance_ms, is_resting);
}

bool margin_cpus_are_full(const MarginLoad *load) {
    return margin::cpus_are_full(*load);
}

bool margin_job_gives_way(MarginAllowance *share, const MarginLoad *load, double ms, int64_t now) {
    return margin::job_gives_way(*share, *load, ms, now);
}

double margin_rest_ms(const MarginAllowance *share, const MarginLoad *load) {
    return margin::rest_ms(*share, *load);
}
