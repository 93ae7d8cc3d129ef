#include "cli/base/text.h"

#include <algorithm>
#include <cmath>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace margin::cli {
namespace {

bool starts_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

// Copies text, giving each ASCII or C1 character to `escape`, which may return a replacement.
template <typename Escape> std::string escaped(std::string_view text, Escape escape) {
    std::string result;
    for (size_t i = 0; i < text.size(); ++i) {
        const auto byte = static_cast<unsigned char>(text[i]);
        const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : '\0');
        if (byte == 0xC2 && next >= 0x80 && next <= 0x9F) {
            result += escape(next);
            ++i;
        } else if (const std::string spelled = byte < 0x80 ? escape(byte) : ""; !spelled.empty()) {
            result += spelled;
        } else {
            result += text[i];
        }
    }
    return result;
}

} // namespace

std::string_view trimmed(std::string_view text, std::string_view unwanted) {
    const size_t first = text.find_first_not_of(unwanted);
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(unwanted) - first + 1);
}

std::vector<std::string_view> lines_of(std::string_view text) {
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(text.substr(0, text.find('\n')));
        text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
    }
    return lines;
}

bool is_ascii(std::string_view text) {
    return std::all_of(text.begin(), text.end(),
                       [](char byte) { return static_cast<unsigned char>(byte) < 0x80; });
}

std::string printable(std::string_view text) {
    return escaped(text, [](unsigned code) {
        const bool is_control = (code < 0x20 && code != '\n' && code != '\t') || code >= 0x7F;
        return is_control ? fmt::format("\\x{:02X}", code) : std::string();
    });
}

std::string excerpt(std::string_view text, size_t most_characters) {
    std::string line;
    size_t characters = 0;
    for (const char byte : trimmed(text)) {
        const bool is_space = byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
        if (is_space && line.back() == ' ')
            continue;
        if (starts_character(byte) && ++characters > most_characters)
            return printable(line) + "...";
        line += is_space ? ' ' : byte;
    }
    return printable(line);
}

std::string inert_json(std::string_view json) {
    return escaped(json, [](unsigned code) {
        return code == '<' || code >= 0x7F ? fmt::format("\\u{:04x}", code) : std::string();
    });
}

std::string valid_utf8(const std::string &text) {
    using Json = nlohmann::json;
    return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

size_t character_count(std::string_view utf8) {
    return static_cast<size_t>(std::count_if(utf8.begin(), utf8.end(), starts_character));
}

std::string duration_text(double ms) {
    const double size = std::abs(ms);
    if (size >= 3'600'000)
        return fmt::format("{:.1f} h", ms / 3'600'000);
    if (size >= 120'000)
        return fmt::format("{:.1f} min", ms / 60'000);
    if (size >= 1000)
        return fmt::format("{:.2f} s", ms / 1000);
    return fmt::format("{:.{}f} ms", ms, size >= 10 ? 1 : 2);
}

std::string percent_text(double fraction) {
    return fmt::format("{:.1f}%", 100 * fraction);
}

std::string number_text(std::optional<double> number) {
    return number ? fmt::format("{:.2f}", *number) : "-";
}

std::string count_text(size_t count, std::string_view singular, std::string_view plural) {
    if (count == 1)
        return fmt::format("1 {}", singular);
    return plural.empty() ? fmt::format("{} {}s", count, singular)
                          : fmt::format("{} {}", count, plural);
}

} // namespace margin::cli
