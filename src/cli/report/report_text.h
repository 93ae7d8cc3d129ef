#pragma once

#include "cli/report/report.h"

namespace margin::cli {

std::string report_text(const Report &report);

} // namespace margin::cli
