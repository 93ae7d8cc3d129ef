#pragma once

#include "cli/calibrate/calibration.h"

namespace margin::cli {

std::string calibrate_text(const Calibration &calibration);

} // namespace margin::cli
