// What the candidates returned in one check, and so on one snapshot. None of it is remembered.
#pragma once

#include "border/records.h"

#include <array>

namespace margin {

class Answers {
public:
    // An answer of 0 says nothing.
    void note(size_t candidate, uint64_t answer) {
        if (answer == 0)
            return;
        are_fickle_ |= knows(candidate) && answers_[candidate] != answer;
        answers_[candidate] = answer;
    }

    [[nodiscard]] bool knows(size_t candidate) const { return answers_[candidate] != 0; }
    // One plan has given two answers, so a difference between two plans proves nothing.
    [[nodiscard]] bool are_fickle() const { return are_fickle_; }
    [[nodiscard]] bool can_judge(size_t rival) const { return knows(0) && knows(rival); }
    [[nodiscard]] bool differs(size_t rival) const {
        return !are_fickle_ && can_judge(rival) && answers_[0] != answers_[rival];
    }

private:
    std::array<uint64_t, MARGIN_MAX_CANDIDATES> answers_{};
    bool are_fickle_ = false;
};

} // namespace margin
