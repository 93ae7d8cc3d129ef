#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace margin::cli {

// Ends the command. The message says what went wrong, the hint what to do about it.
class Failure : public std::runtime_error {
public:
    explicit Failure(const std::string &message, std::string hint = {})
        : std::runtime_error(message), hint_(std::move(hint)) {}

    [[nodiscard]] const std::string &hint() const { return hint_; }

private:
    std::string hint_;
};

} // namespace margin::cli
