#pragma once

#include <optional>
#include <string>
#include <variant>

namespace margin::cli {

// An empty field is left to libpq: its environment variables, service file and defaults.
struct ConnectionOptions {
    std::string host;
    std::string port;
    std::string user;
    std::string database;
    bool never_prompt = false;
    bool always_prompt = false;
};

struct BenchOptions {
    std::string file;
    int passes = 5;
    std::optional<int> checkpoint;
    bool converge = false;
    int max_passes = 50;
    int runs = 3;
    bool reset = false;
};

struct CalibrateOptions {
    std::string file;
    int cutoff = 10;
    int runs = 3;
};

struct ReportOptions {
    std::optional<std::string> html_file;
    std::optional<int> limit;
    bool changed = false;
    std::optional<double> fail_above_ms;
};

struct Options {
    ConnectionOptions connection;
    bool json = false;
    std::variant<BenchOptions, CalibrateOptions, ReportOptions> command;
};

struct ExitStatus {
    int code;
};

// Help, the version and usage errors are printed here, and leave nothing to run.
std::variant<Options, ExitStatus> parse_options(int argc, const char *const *argv);

} // namespace margin::cli
