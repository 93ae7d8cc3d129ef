#pragma once

#include <string>
#include <string_view>

namespace margin::cli {

// The path "-" is standard input. Refuses what is not text that the server could take.
std::string read_sql_file(const std::string &path);

void write_file(const std::string &path, std::string_view content);
void write_standard_output(std::string_view content);

} // namespace margin::cli
