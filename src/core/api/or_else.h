// For the calls that allocate: every exception stops here.
#pragma once

namespace margin {

template <typename Result, typename Call>
Result or_else(Result failure, const Call &call) noexcept {
    try {
        return call();
    } catch (...) {
        return failure;
    }
}

} // namespace margin
