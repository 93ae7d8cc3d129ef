#include "cli/base/console.h"
#include "cli/base/failure.h"
#include "cli/base/files.h"
#include "cli/bench/bench.h"
#include "cli/bench/bench_text.h"
#include "cli/calibrate/calibrate.h"
#include "cli/calibrate/calibrate_text.h"
#include "cli/json_output.h"
#include "cli/report/read_report.h"
#include "cli/report/report_page.h"
#include "cli/report/report_text.h"
#include "cli/sql/connection.h"

#include <cstdlib>

namespace margin::cli {
namespace {

constexpr int statements_in_text = 10;

std::string output_of(const Options &options, const BenchOptions &bench) {
    const BenchResult result = run_bench(options.connection, bench);
    return options.json ? bench_json(result) : bench_text(result);
}

std::string output_of(const Options &options, const CalibrateOptions &calibrate) {
    const Calibration calibration = run_calibrate(options.connection, calibrate);
    return options.json ? calibrate_json(calibration) : calibrate_text(calibration);
}

std::string output_of(const Options &options, ReportOptions report) {
    if (!options.json && !report.html_file) {
        report.limit = report.limit.value_or(statements_in_text);
        return report_text(read_report(options.connection, report));
    }
    const std::string json = report_json(read_report(options.connection, report));
    if (report.html_file)
        write_file(*report.html_file, report_page(json));
    return options.json ? json : "";
}

int run(int argc, const char *const *argv) {
    try {
        const std::variant<Options, ExitStatus> parsed = parse_options(argc, argv);
        if (const auto *status = std::get_if<ExitStatus>(&parsed))
            return status->code;
        const auto &options = std::get<Options>(parsed);
        write_standard_output(std::visit(
            [&](const auto &command) { return output_of(options, command); }, options.command));
        return EXIT_SUCCESS;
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
