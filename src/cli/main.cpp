#include "cli/base/console.h"
#include "cli/base/failure.h"
#include "cli/base/files.h"
#include "cli/bench/bench.h"
#include "cli/bench/bench_text.h"
#include "cli/calibrate/calibrate.h"
#include "cli/calibrate/calibrate_text.h"
#include "cli/json_output.h"
#include "cli/report/entries.h"
#include "cli/report/gate.h"
#include "cli/report/read_report.h"
#include "cli/report/report_page.h"
#include "cli/report/report_text.h"
#include "cli/sql/connection.h"

#include <cstdlib>

namespace margin::cli {
namespace {

constexpr int statements_in_text = 10;

int run_command(const Options &options, const BenchOptions &bench) {
    const BenchResult result = run_bench(options.connection, bench);
    write_standard_output(options.json ? bench_json(result) : bench_text(result));
    return EXIT_SUCCESS;
}

int run_command(const Options &options, const CalibrateOptions &calibrate) {
    const Calibration calibration = run_calibrate(options.connection, calibrate);
    write_standard_output(options.json ? calibrate_json(calibration) : calibrate_text(calibration));
    return EXIT_SUCCESS;
}

int run_command(const Options &options, ReportOptions asked) {
    const bool is_text = !options.json && !asked.html_file;
    if (is_text)
        asked.limit = asked.limit.value_or(statements_in_text);
    Report report = read_report(options.connection, asked);
    const Gate gate = asked.fail_above_ms ? gate_of(report, *asked.fail_above_ms) : Gate{};
    select_entries(report, asked.changed, asked.limit);

    const std::string output = is_text ? report_text(report) : report_json(report);
    if (asked.html_file)
        write_file(*asked.html_file, report_page(output));
    if (is_text || options.json)
        write_standard_output(output);
    if (!gate.message.empty())
        tell(gate.status == Gate::passed ? "note" : "error", gate.message);
    if (!gate.hint.empty())
        tell("hint", gate.hint);
    return gate.status;
}

int run(int argc, const char *const *argv) {
    try {
        const std::variant<Options, ExitStatus> parsed = parse_options(argc, argv);
        if (const auto *status = std::get_if<ExitStatus>(&parsed))
            return status->code;
        const auto &options = std::get<Options>(parsed);
        return std::visit([&](const auto &command) { return run_command(options, command); },
                          options.command);
    } catch (const Failure &failure) {
        tell("error", failure.what());
        if (!failure.hint().empty())
            tell("hint", failure.hint());
    } catch (const SqlError &error) {
        tell("error", error.what());
        if (error.state() == sqlstate::insufficient_privilege)
            tell("hint", "Connect as another role (-U), or have a superuser grant the privilege.");
    } catch (const std::exception &error) {
        tell("error", error.what());
    }
    return EXIT_FAILURE;
}

} // namespace
} // namespace margin::cli

int main(int argc, char **argv) {
    return margin::cli::run(argc, argv);
}
