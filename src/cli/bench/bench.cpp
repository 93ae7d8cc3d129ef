#include "cli/bench/bench.h"

#include "cli/base/console.h"
#include "cli/base/files.h"
#include "cli/bench/plan_search.h"
#include "cli/sql/explain.h"
#include "cli/sql/extension.h"

#include <algorithm>
#include <array>
#include <fmt/core.h>
#include <limits>

namespace margin::cli {
namespace {

constexpr size_t planning_runs = 9;

class Bench {
public:
    Bench(Connection &connection, Extension &extension, Workload &workload)
        : connection_(connection), extension_(extension), workload_(workload) {
        result_.server = extension.server();
        result_.buckets = extension.buckets();
        result_.statements.resize(workload.queries().size());
    }

    BenchResult run(const BenchOptions &options) && {
        note_stock_plans();
        if (options.checkpoint && *options.checkpoint < options.passes)
            learn_until(*options.checkpoint);
        result_.main_checkpoint = result_.checkpoints.size();
        learn_until(options.passes);
        if (options.converge) {
            while (!settled() && pass_count() < options.max_passes)
                learning_pass();
            result_.converged = settled();
            if (pass_count() > options.passes)
                checkpoint();
        }
        time_planning();
        time_plans(options.runs);
        time_writes(options.runs);
        return finish();
    }

private:
    [[nodiscard]] int pass_count() const { return static_cast<int>(result_.passes.size()); }

    [[nodiscard]] bool settled() const {
        const Activity &last = result_.passes.back();
        return last.checks == 0 && last.trials == 0 && last.queued == 0;
    }

    template <typename Visit> void for_each(const std::string &phase, Visit visit) {
        workload_.for_each(phase, [&](const Query &query, size_t index) {
            if (!query.writes)
                visit(query, result_.statements[index]);
        });
    }

    void note_stock_plans() {
        const std::set<ClassKey> known = extension_.known_classes();
        for_each("Planning", [&](const Query &query, BenchedStatement &statement) {
            ReadOnlyTransaction transaction(connection_, query.settings, Mode::off);
            statement.query = query;
            statement.stock_outline = outline_of(transaction, query.text);
            statement.stock_is_compiled = is_compiled(transaction, query.text);
            statement.times.record({statement.stock_outline, "stock", "",
                                    cost_of(transaction, query.text), std::nullopt});
            const Row role = connection_.query_row(
                "SELECT oid FROM pg_catalog.pg_roles WHERE rolname = current_user");
            const std::optional<long long> id = query_id_of(transaction, query.text);
            statement.already_known = id && known.count({role.count("oid"), *id}) > 0;
        });
    }

    void learn_until(int pass) {
        while (pass_count() < pass)
            learning_pass();
        checkpoint();
    }

    void learning_pass() {
        const Activity before = extension_.activity();
        const size_t pass = result_.passes.size() + 1;
        workload_.for_each(fmt::format("Pass {}", pass), [&](const Query &query, size_t index) {
            if (query.writes)
                return;
            const auto run = [&](Mode mode) {
                return ReadOnlyTransaction(connection_, query.settings, mode).run(query.text);
            };
            // Whichever runs second finds warmer caches, so they take turns.
            PassTimes times;
            if ((pass + index) % 2 == 0) {
                times.stock_ms = run(Mode::off);
                times.resolve_ms = run(Mode::resolve);
            } else {
                times.resolve_ms = run(Mode::resolve);
                times.stock_ms = run(Mode::off);
            }
            result_.statements[index].passes.push_back(times);
        });
        const Activity after = extension_.activity();
        result_.passes.push_back({after.checks - before.checks, after.trials - before.trials,
                                  after.queued, after.spent_ms - before.spent_ms});
    }

    // Any execution teaches resolve more, so every plan is noted before the first is timed.
    void checkpoint() {
        result_.checkpoints.push_back(result_.passes.size());
        for_each("Noting plans", [&](const Query &query, BenchedStatement &statement) {
            ReadOnlyTransaction transaction(connection_, query.settings, Mode::resolve);
            statement.resolve_outlines.push_back(resolve_outline_of(transaction, statement));
        });
        for_each("Timing plans", [&](const Query &, BenchedStatement &statement) {
            if (statement.resolve_outlines.back() != statement.stock_outline)
                time_resolve_plan(connection_, statement);
        });
    }

    void time_planning() {
        for_each("Timing the planner", [&](const Query &query, BenchedStatement &statement) {
            constexpr std::array<Mode, 3> modes = {Mode::off, Mode::observe, Mode::resolve};
            std::array<double, modes.size()> best{};
            best.fill(std::numeric_limits<double>::infinity());
            for (size_t run = 0; run < planning_runs; ++run) {
                for (size_t turn = 0; turn < modes.size(); ++turn) {
                    const size_t mode = (run + turn) % modes.size();
                    ReadOnlyTransaction transaction(connection_, query.settings, modes.at(mode));
                    best.at(mode) = std::min(best.at(mode), planning_ms(transaction, query.text));
                }
            }
            statement.planning = {best[0], best[1], best[2]};
        });
    }

    void time_plans(int runs) {
        result_.runs = runs;
        for_each("Searching", [&](const Query &query, BenchedStatement &statement) {
            search_plans(connection_, extension_, statement, runs);
            if (!statement.why_no_rivals.empty())
                workload_.note(query, "only enable_* plans were tried: " + statement.why_no_rivals);
            time_lost_plans(statement);
        });
    }

    // Resolve learns from executions, and these have none.
    void time_writes(int runs) {
        workload_.for_each("Timing writes", [&](const Query &query, size_t index) {
            if (!query.writes)
                return;
            result_.statements[index].query = query;
            time_reading_parts(extension_, result_.statements[index], runs);
        });
    }

    // A verdict can be withdrawn before its plan is timed, and the search need not find it again.
    // Its last learning pass, which includes planning, is then the only evidence.
    void time_lost_plans(BenchedStatement &statement) const {
        for (size_t i = 0; i < result_.checkpoints.size(); ++i) {
            const std::string &outline = statement.resolve_outlines[i];
            const Plan *plan = statement.times.find(outline);
            if (plan != nullptr && plan->ms)
                continue;
            const double pass_ms = statement.passes[result_.checkpoints[i] - 1].resolve_ms;
            statement.times.record({outline, "resolve", "", std::nullopt,
                                    std::max(pass_ms, plan != nullptr ? plan->at_least_ms : 0)});
        }
    }

    BenchResult finish() {
        std::vector<BenchedStatement> measured;
        for (size_t index = 0; index < result_.statements.size(); ++index)
            if (const Query &query = workload_.queries()[index]; !query.failed)
                (query.writes ? result_.writes : measured)
                    .push_back(std::move(result_.statements[index]));
        result_.statements = std::move(measured);
        result_.omissions = workload_.omissions();
        return std::move(result_);
    }

    Connection &connection_;
    Extension &extension_;
    Workload &workload_;
    BenchResult result_;
};

// The file may set its own.
std::set<std::string> roles_of(Connection &connection, Workload &workload) {
    std::set<std::string> roles;
    workload.for_each("Finding roles", [&](const Query &query, size_t) {
        const ReadOnlyTransaction transaction(connection, query.settings, Mode::off);
        roles.insert(connection.query_row("SELECT current_user AS role").text("role"));
    });
    return roles;
}

} // namespace

BenchResult run_bench(const ConnectionOptions &server, const BenchOptions &options) {
    const std::string script = read_sql_file(options.file);
    Connection connection(server);
    Extension extension(connection);
    connection.execute("SET pg_margin.mode = off");
    // A refusal is something to measure here, not a reason to drop the statement.
    if (connection.query_row("SHOW pg_margin.on_violation").text("pg_margin.on_violation") ==
        "error")
        connection.execute("SET pg_margin.on_violation = log");

    Workload workload(connection, options.file, script);
    for (const std::string &role : extension.server().shared_store ? roles_of(connection, workload)
                                                                   : std::set<std::string>{}) {
        if (options.reset)
            extension.forget_role(role);
        tell("note", fmt::format("the store is shared: the verdicts learned here stay behind, and "
                                 "steer role \"{}\" wherever it runs in resolve mode",
                                 role));
    }
    return Bench(connection, extension, workload).run(options);
}

} // namespace margin::cli
