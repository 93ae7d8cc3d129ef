#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace margin::cli {

std::string_view trimmed(std::string_view text, std::string_view unwanted = " \t\r\n");
std::vector<std::string_view> lines_of(std::string_view text);
bool is_ascii(std::string_view text);

// Spells out control characters, so that a query cannot steer the terminal. Keeps line ends.
std::string printable(std::string_view text);

// Printable, on one line, and cut to a number of characters.
std::string excerpt(std::string_view text, size_t most_characters);

// The same JSON value, with nothing left in it that a terminal or an HTML parser acts on.
std::string inert_json(std::string_view json);

// With U+FFFD for the bytes that are not.
std::string valid_utf8(const std::string &text);
size_t character_count(std::string_view utf8);

std::string duration_text(double ms);
std::string percent_text(double fraction);
std::string number_text(std::optional<double> number); // two decimals, or a dash
std::string count_text(size_t count, std::string_view singular, std::string_view plural = {});

} // namespace margin::cli
