#include "cli/base/console.h"

#include "cli/base/text.h"

#include <fmt/core.h>
#include <string>
#include <sys/ioctl.h>
#include <unistd.h>

namespace margin::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1B[K";

bool on_terminal() {
    return isatty(STDERR_FILENO) == 1;
}

size_t terminal_width() {
    winsize size{};
    const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 10;
    return known ? size.ws_col : 80;
}

} // namespace

void tell(std::string_view label, std::string_view message) {
    clear_progress();
    fmt::print(stderr, "pg_margin: {}: {}\n", label, printable(trimmed(message)));
}

void show_progress(std::string_view phase, size_t done, size_t total, std::string_view item) {
    if (!on_terminal())
        return;
    constexpr size_t bar_width = 24;
    const size_t filled = bar_width * done / total;
    const std::string line = fmt::format("{} [{}{}] {}/{} {}", phase, std::string(filled, '#'),
                                         std::string(bar_width - filled, '.'), done, total, item);
    fmt::print(stderr, "{}{}", erase_line, excerpt(line, terminal_width() - 4));
}

void clear_progress() {
    if (on_terminal())
        fmt::print(stderr, "{}", erase_line);
}

} // namespace margin::cli
