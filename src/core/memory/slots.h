// A class's recent constants, bands and known plans are arrays of a fixed size.
#pragma once

#include <algorithm>
#include <iterator>

namespace margin {

template <typename Slots, typename Matches> auto find_slot(Slots &slots, const Matches &matches) {
    const auto found = std::find_if(std::begin(slots), std::end(slots), matches);
    return found == std::end(slots) ? nullptr : found;
}

} // namespace margin
