#include "core/race/overrun.h"

#include <algorithm>
#include <iterator>

namespace margin {
namespace {

// Well beyond what a late timer or one slow read adds.
constexpr double kOverrunMs = 100;

} // namespace

bool has_overrun(const MarginClass &class_, uint32_t shape) {
    const auto &shapes = class_.overran_shapes;
    return std::find(std::begin(shapes), std::end(shapes), shape) != std::end(shapes);
}

extern "C" bool margin_trial_overran(double allowance_ms, double ms) {
    return ms > 2 * allowance_ms + kOverrunMs;
}

// The oldest makes room. By then the class is raced by the worker, where an overrun stalls nobody.
extern "C" void margin_record_overrun(MarginClass *class_, uint32_t shape) {
    auto &shapes = class_->overran_shapes;
    if (has_overrun(*class_, shape))
        return;
    std::copy_backward(std::begin(shapes), std::end(shapes) - 1, std::end(shapes));
    shapes[0] = shape;
}

} // namespace margin
