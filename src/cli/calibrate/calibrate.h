#pragma once

#include "cli/base/options.h"
#include "cli/calibrate/calibration.h"

namespace margin::cli {

Calibration run_calibrate(const ConnectionOptions &server, const CalibrateOptions &options);

} // namespace margin::cli
