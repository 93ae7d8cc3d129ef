#include "cli/calibrate/calibrate.h"

#include "cli/base/files.h"
#include "cli/sql/extension.h"

namespace margin::cli {
namespace {

bool is_better_run(const Candidate &run, const Candidate &than) {
    return run.finished() && (!than.finished() || *run.ms < *than.ms);
}

void keep_best_runs(std::vector<Candidate> &best, const std::vector<Candidate> &again) {
    for (Candidate &plan : best)
        for (const Candidate &run : again)
            if (run.outline == plan.outline && is_better_run(run, plan))
                plan = run;
}

std::vector<Candidate> measure(Extension &extension, const Query &query,
                               const CalibrateOptions &options) {
    std::vector<Candidate> candidates = extension.measure(query, options.cutoff);
    if (candidates.empty() || !candidates.front().finished())
        throw SqlError("the planner's plan did not finish its trial");
    // The recommendation rests on these few statements, so one run of them is not enough.
    if (ranked_first(candidates, swept_penalties.back()) != 0)
        for (int run = 1; run < options.runs; ++run)
            keep_best_runs(candidates, extension.measure(query, options.cutoff));
    return candidates;
}

} // namespace

Calibration run_calibrate(const ConnectionOptions &server, const CalibrateOptions &options) {
    const std::string script = read_sql_file(options.file);
    Connection connection(server);
    Extension extension(connection);
    connection.execute("SET pg_margin.mode = off");

    Workload workload(connection, options.file, script);
    std::vector<MeasuredStatement> measured;
    workload.for_each("Measuring", [&](const Query &query, size_t) {
        measured.push_back({query, measure(extension, query, options)});
    });
    Calibration calibration = calibration_of(measured);
    calibration.server = extension.server();
    calibration.omissions = workload.omissions();
    return calibration;
}

} // namespace margin::cli
