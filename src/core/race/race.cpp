// Every plan gets a short allowance before any gets a long one, so one fast rival makes the rest
// cheap to dismiss. A plan that is cut off has a lower bound, not a time.
#include "core/race/race.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace margin {
namespace {

constexpr double kNoise = 1.15;
constexpr double kNoiseMs = 0.05;
constexpr double kShortestAllowanceMs = 1;
// Doubling twice a round wastes a third on the early rounds; doubling once wastes as much again.
constexpr double kGrowth = 4;
// A default plan cut off this far past the winner has lost beyond doubt.
constexpr double kProof = 1.5;
// With no real time for the default plan, its trial is all there is to hold a verdict against.
constexpr double kBaseline = 16;
constexpr double kPatience = 0.4;
constexpr unsigned kMostRuns = 16;
constexpr double kNone = std::numeric_limits<double>::infinity();

double with_noise(double ms) {
    return ms * kNoise + kNoiseMs;
}

// The least of target, target / 2, target / 8 ... that would show something new. The half comes
// before the whole so that a race whose credit runs out has missed no rival twice as fast.
double next_allowance(double lower_bound_ms, double target_ms) {
    const double least = std::max(kShortestAllowanceMs, kProof * lower_bound_ms);
    if (target_ms == kNone)
        return std::max(kShortestAllowanceMs, kGrowth * lower_bound_ms);
    if (target_ms / 2 < least)
        return target_ms;
    double allowance = target_ms / 2;
    while (allowance / kGrowth >= least)
        allowance /= kGrowth;
    return allowance;
}

bool was_cold(const MarginTrial &trial) {
    return trial.reads > 16 + trial.buffers / 20;
}

} // namespace

bool clearly_faster(double ms, double other_ms) {
    return with_noise(ms) <= other_ms;
}

std::optional<size_t> Race::fastest_rival(unsigned finishes) const {
    std::optional<size_t> fastest;
    for (size_t i = 1; i < candidates_.size(); i++)
        if (evidence(i).finished >= finishes && evidence(i).failed == 0 &&
            (!fastest || evidence(i).ms < evidence(*fastest).ms))
            fastest = i;
    return fastest;
}

double Race::default_ms() const {
    return evidence(0).finished > 0 ? evidence(0).ms : std::max<double>(evidence(0).ms, real_ms_);
}

double Race::pace_ms() const {
    const bool real_stands = real_ms_ > evidence(0).ms;
    double pace = evidence(0).finished > 0 || real_stands ? default_ms() : kNone;
    if (const auto rival = fastest_rival(1))
        pace = std::min<double>(pace, evidence(*rival).ms);
    return pace == kNone ? 0 : pace;
}

// The first plan to run warms the cache for the rest, so the default's first run proves nothing.
bool Race::default_is_slower_than(double ms) const {
    const MarginEvidence &own = evidence(0);
    const bool warm = own.runs + (real_ms_ > 0 ? 1 : 0) >= 2 && own.warmed != 0;
    const bool beyond_doubt = own.ms >= kProof * ms + kNoiseMs;
    return warm && clearly_faster(ms, own.ms) && (beyond_doubt || own.finished >= 2);
}

std::optional<size_t> Race::winner() const {
    const auto rival = fastest_rival(2);
    return rival && default_is_slower_than(evidence(*rival).ms) ? rival : std::nullopt;
}

bool Race::lost_to_default(size_t rival) const {
    return evidence(rival).failed != 0 ||
           (evidence(0).finished > 0 && clearly_faster(evidence(0).ms, evidence(rival).ms));
}

bool Race::is_settled(size_t rival) const {
    const MarginEvidence &own = evidence(rival);
    const bool level =
        evidence(0).finished > 0 && own.finished > 0 && !clearly_faster(own.ms, evidence(0).ms);
    return lost_to_default(rival) || level || own.runs >= kMostRuns;
}

// A rival that leads is confirmed at once, so that a race cut short still has its winner.
std::optional<Heat> Race::confirmation() const {
    const auto rival = fastest_rival(1);
    if (!rival)
        return std::nullopt;
    const MarginEvidence &lead = evidence(*rival);
    const MarginEvidence &own = evidence(0);
    if (own.finished > 0 && !clearly_faster(lead.ms, own.ms))
        return std::nullopt;
    const bool may_lead = own.finished > 0 || clearly_faster(lead.ms, default_ms());
    if (may_lead && lead.finished < 2 && lead.runs < kMostRuns)
        return Heat{*rival, 2 * lead.ms + kShortestAllowanceMs, with_noise(lead.ms), true};
    const bool wants_baseline = real_ms_ == 0 && own.finished == 0 && own.ms < kBaseline * lead.ms;
    if (!(wants_baseline || !default_is_slower_than(lead.ms)) || own.runs >= kMostRuns)
        return std::nullopt;
    const double proof = kProof * with_noise(lead.ms);
    const double allowance = (wants_baseline ? kBaseline * with_noise(lead.ms) : proof) *
                                 (1 + 0.01 * own.runs * own.runs) +
                             kShortestAllowanceMs;
    return Heat{0, allowance, wants_baseline ? std::max(proof, kProof * own.ms) : proof, true};
}

// How long a plan has to run to be out of the race.
double Race::target_ms(size_t index) const {
    const double pace = pace_ms();
    if (const auto lead = winner()) {
        if (candidates_[index].is_incumbent) // it keeps its place unless it is clearly slower
            return with_noise(evidence(*lead).ms);
        return index == 0 ? 0 : evidence(*lead).ms / kNoise;
    }
    if (pace == 0)
        return kNone;
    // Without a winner the default plan must finish, to be compared on equal terms.
    if (index == 0)
        return 2 * with_noise(std::max<double>(pace, evidence(0).ms));
    // A rival that is only level with the default plan cannot put the others out for it.
    return with_noise(clearly_faster(pace, default_ms()) ? pace : std::max(pace, default_ms()));
}

std::vector<Heat> Race::heats(const Indexes &rivals) const {
    if (rivals.empty() || evidence(0).failed != 0)
        return {};
    std::multimap<double, Heat> by_turn;
    if (const auto heat = confirmation())
        by_turn.emplace(0, *heat);
    const double true_cost = std::max(candidates_[0].cost, default_ms() / ms_per_cost_) + 0.01;
    const auto consider = [&](size_t index) {
        const MarginEvidence &own = evidence(index);
        const double target = target_ms(index);
        if (own.finished > 0 || own.failed != 0 || own.ms >= target || own.runs >= kMostRuns)
            return;
        // Short rounds would tell nothing about a default plan whose time is known.
        const bool at_once = index == 0 && target != kNone;
        const bool favoured = candidates_[index].has_won_before && target != kNone;
        const double round = at_once || favoured ? target : next_allowance(own.ms, target);
        // The dearer a rival's estimate than the default plan proved to be, the longer it waits.
        const double dearer = candidates_[index].ranking_cost() / true_cost;
        const double turn = favoured  ? 0
                            : at_once ? target / kGrowth
                                      : round * std::pow(std::max(1.0, dearer), kPatience);
        // A little over, since the timer also counts waits for a CPU; more after each miss.
        const double allowance = round * (1.02 + 0.01 * own.runs * own.runs) + kNoiseMs;
        const double least = std::min(allowance, kProof * own.ms + kShortestAllowanceMs / 2);
        by_turn.emplace(turn, Heat{index, allowance, least, false});
    };
    consider(0);
    std::for_each(rivals.begin(), rivals.end(), consider);

    std::vector<Heat> heats;
    for (const auto &[turn, heat] : by_turn)
        heats.push_back(heat);
    return heats;
}

void Race::record(const Heat &heat, const MarginTrial &trial) {
    Candidate &candidate = candidates_[heat.candidate];
    MarginEvidence &own = candidate.evidence;
    const auto ms = static_cast<float>(trial.ms + candidate.planning_ms + candidate.compile_ms);
    own.runs = static_cast<uint8_t>(std::min(own.runs + 1, 255));
    if (trial.ending == MARGIN_FAILED) {
        own.failed = 1;
        return;
    }
    // Shorter runs have not warmed what the default plan reads once it gets further than they did.
    if (heat.candidate == 0)
        own.warmed = !was_cold(trial) || ms <= kProof * own.ms ? 1 : 0;
    if (heat.candidate == 0 && trial.ending == MARGIN_FINISHED && own.finished == 0)
        own.warmed = was_cold(trial) ? 0 : 1;
    // A slow run on a cold cache counts for half, once, so that the plan runs again warm.
    const double pace = pace_ms();
    if (was_cold(trial) && own.warmed == 0 && own.finished == 0 && heat.candidate != 0 &&
        pace > 0 && ms >= pace / kNoise) {
        own.warmed = 1;
        own.ms = std::max(own.ms, static_cast<float>(pace / 2));
    } else if (trial.ending == MARGIN_FINISHED) {
        own.ms = own.finished > 0 ? std::min(own.ms, ms) : ms;
        own.finished = static_cast<uint8_t>(std::min(own.finished + 1, 255));
    } else if (own.finished == 0) {
        own.ms = std::max(own.ms, ms);
    }
}

} // namespace margin
