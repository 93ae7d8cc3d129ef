#include "cli/base/options.h"

#include <CLI/CLI.hpp>

namespace margin::cli {
namespace {

constexpr int usage_error = 2;
constexpr int most_repeats = 1000;

void add_connection_options(CLI::App &app, ConnectionOptions &options) {
    const std::string group = "Connection";
    app.add_option("-h,--host", options.host, "Server host or socket directory")
        ->type_name("HOST")
        ->group(group);
    app.add_option("-p,--port", options.port, "Server port")->type_name("PORT")->group(group);
    app.add_option("-U,--username", options.user, "Role to connect as")
        ->type_name("NAME")
        ->group(group);
    app.add_option("-d,--dbname", options.database, "Database name, URI or connection string")
        ->type_name("NAME")
        ->group(group);
    app.add_flag("-w,--no-password", options.never_prompt, "Never prompt for a password")
        ->group(group);
    app.add_flag("-W,--password", options.always_prompt, "Prompt for a password before connecting")
        ->group(group);
}

// CLI11 would take a leading zero for octal.
CLI::Validator decimal() {
    return {[](std::string &text) {
                text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
                return std::string();
            },
            ""};
}

CLI::Option *add_count(CLI::App &app, const std::string &name, int &count,
                       const std::string &description) {
    return app.add_option(name, count, description)
        ->type_name("N")
        ->transform(decimal())
        ->check(CLI::Range(1, most_repeats).description(""))
        ->capture_default_str();
}

void add_file(CLI::App &app, std::string &file) {
    app.add_option("FILE", file, "SQL file, or - for standard input")->type_name("")->required();
}

CLI::App *add_bench(CLI::App &app, BenchOptions &options) {
    auto *bench = app.add_subcommand(
        "bench", "Compare stock PostgreSQL, resolve mode and the fastest plans on a workload");
    add_file(*bench, options.file);
    add_count(*bench, "--passes", options.passes, "Learning passes in resolve mode");
    bench
        ->add_option_function<int>(
            "--checkpoint", [&options](int pass) { options.checkpoint = pass; },
            "Also report the plans after this pass")
        ->type_name("N")
        ->transform(decimal())
        ->check(CLI::Range(1, most_repeats).description(""));
    auto *converge = bench->add_flag("--converge", options.converge,
                                     "Then go on until a pass makes no check or trial");
    const auto *most =
        add_count(*bench, "--max-passes", options.max_passes, "Where --converge gives up")
            ->needs(converge);
    bench->callback([&options, most] {
        if (options.checkpoint > options.passes)
            throw CLI::ValidationError("--checkpoint", "must not be greater than --passes");
        if (most->count() > 0 && options.max_passes < options.passes)
            throw CLI::ValidationError("--max-passes", "must not be less than --passes");
    });
    add_count(*bench, "--runs", options.runs, "Timed runs of each plan; the best one counts");
    bench->add_flag("--reset", options.reset,
                    "First forget what pg_margin knows about this role in this database");
    bench->footer(
        "Statements run read-only: of one that writes or locks rows, only the part that\n"
        "reads is timed. In a shared store, the verdicts that bench learns stay behind\n"
        "for this role.\n\n"
        "Examples:\n"
        "  pg_margin bench -d shop queries.sql\n"
        "  pg_margin bench -d shop --reset --passes 50 --checkpoint 5 --json queries.sql");
    return bench;
}

CLI::App *add_calibrate(CLI::App &app, CalibrateOptions &options) {
    auto *calibrate = app.add_subcommand(
        "calibrate", "Measure the error of the estimates and sweep eager_penalty on a workload");
    add_file(*calibrate, options.file);
    calibrate
        ->add_option("--cutoff", options.cutoff,
                     "Stop a rival at this multiple of the planner's plan's time")
        ->type_name("N")
        ->transform(decimal())
        ->check(CLI::Range(2, 1000).description(""))
        ->capture_default_str();
    add_count(*calibrate, "--runs", options.runs,
              "Timed runs of a statement whose plan the sweep changes");
    calibrate->footer("Statements run read-only, and no setting or verdict changes.\n\n"
                      "Examples:\n"
                      "  pg_margin calibrate -d shop queries.sql\n"
                      "  pg_margin calibrate -d shop --cutoff 3 --json queries.sql");
    return calibrate;
}

CLI::App *add_report(CLI::App &app, ReportOptions &options) {
    auto *report = app.add_subcommand(
        "report", "Show what was saved, what to fix next and what needs attention");
    report->add_option("--html", options.html_file, "Write a self-contained page to this file")
        ->type_name("FILE")
        ->check([](const std::string &name) { return name == "-" ? "must name a file" : ""; });
    report
        ->add_option_function<int>(
            "--limit", [&options](int limit) { options.limit = limit; },
            "Statements to list (default: 10 as text, all as HTML or JSON)")
        ->type_name("N")
        ->transform(decimal())
        ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
    report->add_flag("--changed", options.changed, "List only statements whose plan was changed");
    report
        ->add_option_function<double>(
            "--fail-above", [&options](double ms) { options.fail_above_ms = ms; },
            "Wait for the worker, and fail if a statement has more at stake (as in 500ms or 2s)")
        ->type_name("DURATION")
        ->transform(
            CLI::AsNumberWithUnit(std::map<std::string, double>{
                                      {"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}})
                .description(""))
        ->check(CLI::Range(0.0, 1e12).description(""));
    report->footer("With --fail-above, the status is 3 if too much is at stake, and 4 if nothing\n"
                   "could be measured.\n\n"
                   "Examples:\n"
                   "  pg_margin report -d shop --fail-above 500ms\n"
                   "  pg_margin report -d shop --limit 3\n"
                   "  pg_margin report -d shop --html report.html");
    return report;
}

} // namespace

std::variant<Options, ExitStatus> parse_options(int argc, const char *const *argv) {
    CLI::App app("pg_margin finds plan choices that are closer than the cost estimate can tell.",
                 "pg_margin");
    app.set_help_flag("-?,--help", "Show this help");
    app.set_version_flag("-V,--version", "pg_margin " PG_MARGIN_VERSION, "Show the version");
    app.require_subcommand(0, 1);
    app.failure_message([](const CLI::App *, const CLI::Error &error) {
        return "pg_margin: error: " + std::string(error.what()) +
               "\npg_margin: hint: Try \"pg_margin --help\" for more information.\n";
    });

    Options options;
    BenchOptions bench_options;
    CalibrateOptions calibrate_options;
    ReportOptions report_options;
    auto *bench = add_bench(app, bench_options);
    auto *calibrate = add_calibrate(app, calibrate_options);
    auto *report = add_report(app, report_options);
    for (auto *command : {bench, calibrate, report}) {
        command->add_flag("--json", options.json, "Print JSON instead of text");
        add_connection_options(*command, options.connection);
    }
    add_connection_options(app, options.connection);
    app.footer("PGHOST, PGDATABASE and libpq's other variables apply. Each command has --help.\n\n"
               "Examples:\n"
               "  pg_margin bench -d shop queries.sql\n"
               "  pg_margin calibrate -d postgresql:///shop queries.sql\n"
               "  pg_margin report -d shop --html report.html");

    try {
        app.parse(argc, argv);
        if (bench->parsed())
            options.command = bench_options;
        else if (calibrate->parsed())
            options.command = calibrate_options;
        else if (report->parsed())
            options.command = report_options;
        else
            throw CLI::RequiredError("A command (bench, calibrate or report)");
    } catch (const CLI::ParseError &error) {
        return ExitStatus{app.exit(error) == 0 ? 0 : usage_error};
    }
    return options;
}

} // namespace margin::cli
