#include "cli/report/report_page.h"

namespace margin::cli {

// make/cli.mk builds it from the files in page/ and Chart.js.
extern const char *const page_template;

std::string report_page(std::string_view report_json) {
    constexpr std::string_view placeholder = "@report.json@";
    std::string page = page_template;
    return page.replace(page.find(placeholder), placeholder.size(), report_json);
}

} // namespace margin::cli
