#pragma once

#include <string_view>

// Everything that goes to standard error. Standard output holds the result alone.
namespace margin::cli {

// Prints "pg_margin: label: message", as PostgreSQL's own programs do.
void tell(std::string_view label, std::string_view message);

// Both do nothing unless standard error is a terminal.
void show_progress(std::string_view phase, size_t done, size_t total, std::string_view item);
void clear_progress();

} // namespace margin::cli
