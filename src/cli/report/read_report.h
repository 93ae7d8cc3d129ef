#pragma once

#include "cli/base/options.h"
#include "cli/report/report.h"

namespace margin::cli {

Report read_report(const ConnectionOptions &server, const ReportOptions &options);

} // namespace margin::cli
