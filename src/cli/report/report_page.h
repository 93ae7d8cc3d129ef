#pragma once

#include <string>
#include <string_view>

namespace margin::cli {

// One HTML file that holds its style, its scripts and the report, which is inert JSON.
std::string report_page(std::string_view report_json);

} // namespace margin::cli
