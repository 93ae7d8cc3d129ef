#include "core/race/survey.h"

#include <algorithm>

namespace margin {

std::optional<MarginStep> next_survey_trial(const Candidates &candidates, double left_ms,
                                            double cutoff) {
    const MarginEvidence &planners = candidates[0].evidence;
    const double limit_ms =
        cutoff > 0 && planners.finished > 0 ? cutoff * planners.ms + 1 : left_ms;
    for (unsigned round = 0; round < kTellingCalls; round++) {
        const auto waits = [&](const Candidate &candidate) {
            const MarginEvidence &own = candidate.evidence;
            return own.failed == 0 && own.runs <= round &&
                   (own.finished > 0 || own.runs < 2 || own.ms < limit_ms * 0.8);
        };
        auto waiting = std::count_if(candidates.begin(), candidates.end(), waits);
        for (size_t i = 0; i < candidates.size(); i++) {
            const MarginEvidence &own = candidates[i].evidence;
            if (!waits(candidates[i]))
                continue;
            // An even share, so that no plan goes without; the default plan, which the others
            // are held against, may take more.
            const double share_ms = left_ms / static_cast<double>(waiting--);
            const double allowance =
                std::min(limit_ms, i == 0 ? std::max(share_ms, left_ms / 3) : share_ms);
            const bool tells_more = own.finished > 0 || own.runs < 2 || allowance > 1.5 * own.ms;
            // A run that is cut off sooner has only started the executor.
            if (allowance >= std::max<double>(4 * kFixedMs, own.ms) && tells_more)
                return trial_of(i, allowance);
        }
    }
    return std::nullopt;
}

void record_survey_trial(Candidate &candidate, const MarginTrial &trial) {
    MarginEvidence &own = candidate.evidence;
    const auto ms = static_cast<float>(trial.ms + candidate.compile_ms);
    own.warmed = own.runs++ > 0 ? 1 : 0;
    if (trial.ending == MARGIN_FAILED) {
        own.failed = kFailed;
    } else if (trial.ending == MARGIN_FINISHED) {
        own.ms = own.finished++ > 0 ? std::min(own.ms, ms) : ms;
        candidate.buffers = trial.buffers;
    } else if (own.finished == 0) {
        own.ms = std::max(own.ms, ms);
        candidate.buffers = std::max(candidate.buffers, trial.buffers);
    }
}

} // namespace margin
