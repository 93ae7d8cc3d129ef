// Every plan gets a short allowance before it gets a long one, so one fast rival makes the rest
// cheap to dismiss. A plan that is cut off has a lower bound, not a time.
#include "core/race/contest.h"

#include <algorithm>

#include "core/race/search.h"

namespace margin {
namespace {

// With no real time for the default plan, its trial is all there is to hold a verdict against.
constexpr double kBaseline = 16;
// How far a favoured rival stays ahead of the rest. The likeliest stays a round further.
constexpr double kTwoRounds = kGrowth * kGrowth;
// No scan is faster, so a shorter turn would be in vain.
constexpr double kLeastRowMs = 1e-5;
// A plan that a busy machine keeps from showing anything is given up.
constexpr unsigned kMostRuns = 16;

// The least of target, target / 2, target / 6 ... that would show something new. The half comes
// before the whole so that a race whose credit runs out has missed no rival twice as fast.
double next_allowance(double lower_bound_ms, double target_ms) {
    const double least = std::max(kShortestAllowanceMs, kClearLead * lower_bound_ms);
    if (target_ms == kNever)
        return std::max(kShortestAllowanceMs, kGrowth * lower_bound_ms);
    if (target_ms / 2 < least)
        return target_ms;
    double allowance = target_ms / 2;
    while (allowance / kGrowth >= least)
        allowance /= kGrowth;
    return allowance;
}

} // namespace

bool was_cold(const MarginTrial &trial) {
    return trial.reads > 16 + trial.buffers / 20;
}

void Contest::pause(const MarginRunning &running, double head_start_ms) {
    paused_ = running;
    head_start_ms_ = head_start_ms;
    if (running.origin == MARGIN_PLANNER)
        ranking_.note_pause(running.outlook.hot);
}

std::optional<size_t> Contest::fastest_rival(unsigned finishes) const {
    std::optional<size_t> fastest;
    for (size_t i = 1; i < candidates_.size(); i++)
        if (evidence(i).finished >= finishes && evidence(i).failed == 0 &&
            (!fastest || evidence(i).ms < evidence(*fastest).ms))
            fastest = i;
    return fastest;
}

double Contest::default_ms() const {
    if (paused_)
        return paused_->ran_ms;
    return evidence(0).finished > 0 ? evidence(0).ms : std::max<double>(evidence(0).ms, real_ms_);
}

bool Contest::has_far_lead() const {
    const auto rival = fastest_rival(1);
    return rival && kGrowth * with_noise(evidence(*rival).ms) <= default_ms();
}

double Contest::pace_ms() const {
    const bool real_stands = real_ms_ > evidence(0).ms;
    double pace = evidence(0).finished > 0 || real_stands ? default_ms() : kNever;
    if (const auto rival = fastest_rival(1))
        pace = std::min<double>(pace, evidence(*rival).ms);
    return pace == kNever ? 0 : pace;
}

// The first plan to run warms the cache for the rest, so the default's first run proves nothing.
bool Contest::default_is_slower_than(double ms) const {
    const MarginEvidence &own = evidence(0);
    const bool warm = own.runs + (real_ms_ > 0 ? 1 : 0) >= 2 && own.warmed != 0;
    const bool beyond_doubt = own.ms >= kClearLead * ms + kFixedMs;
    return warm && clearly_faster(ms, own.ms) && (beyond_doubt || own.finished >= 2);
}

std::optional<size_t> Contest::winner() const {
    if (paused_)
        return finisher_ > size_t{0} ? finisher_ : std::nullopt;
    const auto rival = fastest_rival(2);
    return rival && default_is_slower_than(evidence(*rival).ms) ? rival : std::nullopt;
}

bool Contest::lost_to_default(size_t rival) const {
    return evidence(rival).failed != 0 ||
           (evidence(0).finished > 0 && clearly_faster(evidence(0).ms, evidence(rival).ms));
}

bool Contest::is_settled(size_t rival) const {
    const MarginEvidence &own = evidence(rival);
    const bool level =
        evidence(0).finished > 0 && own.finished > 0 && !clearly_faster(own.ms, evidence(0).ms);
    return lost_to_default(rival) || level || own.runs >= kMostRuns;
}

// A rival that leads is confirmed at once, so that a race cut short still has its winner.
std::optional<Heat> Contest::confirmation() const {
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
    const double proof = kClearLead * with_noise(lead.ms);
    const double allowance = (wants_baseline ? kBaseline * with_noise(lead.ms) : proof) *
                                 (1 + 0.01 * own.runs * own.runs) +
                             kShortestAllowanceMs;
    return Heat{0, allowance, wants_baseline ? std::max(proof, kClearLead * own.ms) : proof, true};
}

// How long a plan has to run to be out of the race.
double Contest::target_ms(size_t index) const {
    if (paused_)
        return kNever;
    const double pace = pace_ms();
    if (const auto lead = winner()) {
        if (candidates_[index].is_incumbent) // it keeps its place unless it is clearly slower
            return with_noise(evidence(*lead).ms);
        return index == 0 ? 0 : evidence(*lead).ms / kNoise;
    }
    if (pace == 0)
        return kNever;
    // Without a winner the default plan must finish, to be compared on equal terms.
    if (index == 0)
        return 2 * with_noise(std::max<double>(pace, evidence(0).ms));
    // A rival that is only level with the default plan cannot put the others out for it.
    return with_noise(clearly_faster(pace, default_ms()) ? pace : std::max(pace, default_ms()));
}

// Only the first such plan, as the others tend to be variants of it. A subquery in a loop goes
// before the loop, as another join would run it as often.
bool Contest::avoids_blamed(size_t index) const {
    const uint32_t blamed = paused_ ? paused_->outlook.blamed : 0;
    const auto first = [&](const auto &avoids) {
        return static_cast<size_t>(std::find_if(candidates_.begin(), candidates_.end(),
                                                [&](const Candidate &rival) {
                                                    return rival.evidence.failed == 0 &&
                                                           avoids(rival);
                                                }) -
                                   candidates_.begin());
    };
    const size_t remembers = first([blamed](const Candidate &rival) {
        return (rival.recipe.families & blamed & bit(MARGIN_NO_REPEATED_SUBQUERY)) != 0;
    });
    if (remembers < candidates_.size())
        return index == remembers;
    return (blamed & bit(MARGIN_NO_NESTED_LOOP)) != 0 &&
           index ==
               first([](const Candidate &rival) { return !rival.plan.has(MARGIN_NESTED_LOOP); });
}

std::optional<Heat> Contest::next_heat(size_t index, double wait) const {
    const Candidate &plan = candidates_[index];
    const MarginEvidence &own = plan.evidence;
    const double target = target_ms(index);
    const bool is_paused = paused_ && (paused_->shape == own.shape || // a trial compiles nothing
                                       paused_->shape == without_jit(own.shape));
    if (own.finished > 0 || own.failed != 0 || own.ms >= target || own.runs >= kMostRuns ||
        is_paused)
        return std::nullopt;

    const double sure_ms =
        paused_ && plan.turn_ms == 0 ? kLeastRowMs * rows_read_whole(plan.plan) : 0;
    double round = next_allowance(std::max<double>(own.ms, sure_ms), target);
    double turn = round * wait;
    if (target != kNever && index == 0) {
        // Short rounds would tell nothing about a default plan whose time is known.
        round = target;
        turn = target / kGrowth;
    } else if (target != kNever && plan.is_trusted && own.runs == 0) {
        round = std::min(target, kGrowth * plan.turn_ms);
        turn = 0;
    } else if (paused_ && plan.turn_ms > 0) {
        // Whatever runs in the default plan's place must never be far slower than it.
        const bool is_favoured = plan.is_trusted && (own.runs < 2 || index == 0);
        round = own.runs == 0 ? plan.turn_ms : round;
        turn = is_favoured ? 0 : own.runs == 0 ? round * wait / kTwoRounds : turn;
    } else if (avoids_blamed(index)) {
        // A head start waits only for the first turns of the likeliest.
        const bool starts_ahead = std::max(sure_ms, kGrowth * own.ms) <= head_start_ms_;
        round = std::max(round, head_start_ms_);
        turn = starts_ahead ? std::min(round / kTwoRounds, kTwoRounds * kShortestAllowanceMs)
                            : round / (kGrowth * kTwoRounds);
    }
    // One that stops early needs little time if it is right, so its first turns go before all.
    if (paused_ && (plan.recipe.families & paused_->outlook.blamed & bit(MARGIN_NO_SORT)) != 0)
        turn = std::min(turn, round / kGrowth);
    // What makes a rewritten plan cheaper holds even if both estimates are far too low.
    if (paused_ && rewrites(plan.recipe) && 2 * plan.cost <= candidates_[0].cost)
        turn = std::min(turn, round / (kGrowth * kTwoRounds));
    // A little over, since the timer also counts waits for a CPU; more after each miss.
    const double allowance = round * (1.02 + 0.01 * own.runs * own.runs) + kFixedMs;
    const double least = std::min(allowance, std::max(sure_ms, turn_ms(own.ms)));
    return Heat{index, allowance, least, false, false, turn};
}

std::vector<Heat> Contest::heats(const Indexes &rivals) const {
    std::vector<Heat> heats;
    if (!paused_ && (rivals.empty() || evidence(0).failed != 0))
        return heats;
    const auto add = [&](const std::optional<Heat> &heat) {
        if (heat)
            heats.push_back(*heat);
    };
    add(paused_ ? std::nullopt : confirmation());
    add(next_heat(0, 1));
    Indexes open;
    std::copy_if(rivals.begin(), rivals.end(), std::back_inserter(open),
                 [this](size_t rival) { return next_heat(rival, 1).has_value(); });
    const std::vector<double> waits =
        ranking_.waits(candidates_, open, default_ms(), paused_.has_value());
    for (const size_t rival : open)
        add(next_heat(rival, waits[rival]));
    const auto place = [this](const Heat &heat) {
        return std::pair(heat.turn, paused_ ? evidence(heat.candidate).runs : 0);
    };
    std::stable_sort(heats.begin(), heats.end(), [&](const Heat &left, const Heat &right) {
        return place(left) < place(right);
    });
    return heats;
}

void Contest::record(const Heat &heat, const MarginTrial &trial) {
    Candidate &candidate = candidates_[heat.candidate];
    MarginEvidence &own = candidate.evidence;
    const bool spares_work = candidate.rescans_target && trial.ending == MARGIN_FINISHED;
    const auto ms = static_cast<float>(std::max(
        trial.ms + candidate.planning_ms + candidate.compile_ms, spares_work ? real_ms_ : 0));
    own.runs = static_cast<uint8_t>(std::min(own.runs + 1, 255));
    if (trial.ending == MARGIN_FAILED) {
        own.failed = kFailed;
        return;
    }
    if (paused_ && trial.ending == MARGIN_FINISHED && !candidate.needs_pin)
        finisher_ = heat.candidate;
    else if (paused_ && trial.ending == MARGIN_FINISHED)
        own.failed = kWonButNeedsPin;

    // Shorter runs have not warmed what the default plan reads once it gets further than they did.
    if (heat.candidate == 0)
        own.warmed = !was_cold(trial) || ms <= kClearLead * own.ms ? 1 : 0;
    if (heat.candidate == 0 && trial.ending == MARGIN_FINISHED && own.finished == 0)
        own.warmed = was_cold(trial) ? 0 : 1;
    // A slow run on a cold cache counts for half, once, so that the plan runs again warm. So does
    // that of the plan in use, as a new process has cold caches of its own.
    // In a rescue there is no pace, and the chance is kept for a turn that is worth it.
    const bool is_worth_it =
        trial.ending != MARGIN_FINISHED && ms >= kTwoRounds * kShortestAllowanceMs;
    const double pace = !paused_ ? pace_ms() : is_worth_it ? ms : 0;
    const bool gets_second_chance =
        was_cold(trial) || (candidate.is_incumbent && trial.ending != MARGIN_FINISHED);
    if (gets_second_chance && own.warmed == 0 && own.finished == 0 && heat.candidate != 0 &&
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
