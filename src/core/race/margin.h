// The margin, and the bounds that it is held against.
#pragma once

#include "border/vocabulary.h"

namespace margin {

double margin_between(double left, double right);

// A bound as a ratio: how many times the default's figure a rival's may be and still tie.
double reach_of(double bound);

struct Bounds {
    double cost;
    double io;
};

Bounds configured_bounds(const MarginSettings &settings);

} // namespace margin
