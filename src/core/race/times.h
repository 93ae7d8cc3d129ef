// When two times count as different. Races, verdicts, loans and events all go by these.
#pragma once

namespace margin {

// Two warm runs of one plan differ by up to this factor.
constexpr double kNoise = 1.15;
// Starting and ending a step, which no cost accounts for. Short runs differ by as much.
constexpr double kFixedMs = 0.05;
// Calls of one statement differ by about this factor, so a plan that leads by more is the faster.
constexpr double kClearLead = 1.4;
// Estimates and repeated runs are seldom further out than this.
constexpr double kOverrun = 3;
// What any call may lose, however short it is: enough for one small trial.
constexpr double kGraceMs = 3;
// Starting a trial takes much of a shorter one.
constexpr double kShortestAllowanceMs = 1;
// The first run may be cold and one slow run is noise, but this many tell a plan's time.
constexpr unsigned kTellingCalls = 3;

constexpr double with_noise(double ms) {
    return ms * kNoise + kFixedMs;
}

constexpr bool clearly_faster(double ms, double other_ms) {
    return with_noise(ms) <= other_ms;
}

constexpr bool is_far_slower(double ms, double usual_ms) {
    return ms > kOverrun * usual_ms + kGraceMs;
}

// What a plan that usually takes this long is allowed at first.
constexpr double turn_ms(double usual_ms) {
    return kClearLead * usual_ms + kShortestAllowanceMs / 2;
}

// The last few calls weigh most.
constexpr void add_to_usual(float &usual_ms, float ms) {
    usual_ms += (ms - usual_ms) / (kTellingCalls + 1);
}

} // namespace margin
