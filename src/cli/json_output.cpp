#include "cli/json_output.h"

#include "cli/base/text.h"
#include "cli/bench/bench_summary.h"
#include "cli/calibrate/calibration.h"
#include "cli/report/standing.h"
#include "cli/report/words.h"

#include <nlohmann/json.hpp>

namespace margin::cli {
namespace {

using Json = nlohmann::ordered_json;

template <typename Value> Json or_null(const std::optional<Value> &value) {
    return value ? Json(*value) : Json();
}

Json or_null(const std::string &text) {
    return text.empty() ? Json() : Json(text);
}

template <typename Item, typename Convert>
Json array_of(const std::vector<Item> &items, Convert convert) {
    Json array = Json::array();
    for (const Item &item : items)
        array.push_back(convert(item));
    return array;
}

std::string text_of(const Json &document) {
    return inert_json(document.dump(2, ' ', false, Json::error_handler_t::replace)) + '\n';
}

Json server_json(const ServerFacts &server) {
    return {{"database", server.database},
            {"role", server.role},
            {"postgres_version", server.postgres_version},
            {"pg_margin_version", server.library_version},
            {"extension_version", server.objects_version},
            {"shared_store", server.shared_store},
            {"changed_settings", server.changed_settings}};
}

Json omission_json(const Omission &omission) {
    return {{"name", omission.name},
            {"line", omission.line},
            {"status", omission.failed ? "failed" : "skipped"},
            {"reason", omission.reason}};
}

Json score_json(const Score &score) {
    return {{"statements", score.statements},
            {"regret_at_most_1_3", score.near_fastest},
            {"regret_2_or_more", score.twice_as_slow},
            {"regret_8_or_more", score.far_slower},
            {"mean_regret", or_null(score.mean_regret)},
            {"worst_regret", or_null(score.worst_regret)},
            {"total_ms", score.total_ms},
            {"fastest_total_ms", score.fastest_total_ms},
            {"total_over_fastest", score.total_over_fastest()},
            {"plans_changed", score.plans_changed},
            {"slower_than_stock", score.slower_than_stock}};
}

Json bucket_json(const BucketScore &bucket) {
    return {{"bucket", bucket.name},
            {"stock", score_json(bucket.stock)},
            {"resolve", score_json(bucket.resolve)}};
}

Json pass_json(const PassTimes &pass) {
    return {{"stock_ms", pass.stock_ms}, {"resolve_ms", pass.resolve_ms}};
}

Json planning_json(const PlanningTimes &planning) {
    return {{"stock_ms", planning.stock_ms},
            {"observe_ms", planning.observe_ms},
            {"resolve_ms", planning.resolve_ms}};
}

Json execution_json(const Execution &execution) {
    return {{"name", execution.name},
            {"line", execution.line},
            {"pass", execution.pass},
            {"ms", execution.ms},
            {"typical_stock_ms", execution.typical_stock_ms},
            {"over_stock", execution.over_stock()}};
}

Json checkpoints_json(const BenchResult &result, const BenchSummary &summary) {
    Json checkpoints = Json::array();
    for (size_t i = 0; i < result.checkpoints.size(); ++i)
        checkpoints.push_back(
            {{"passes", result.checkpoints[i]}, {"resolve", score_json(summary.resolve[i])}});
    return checkpoints;
}

Json learning_json(const BenchResult &result, const BenchSummary &summary) {
    const Learning &learning = summary.learning;
    const Slowdowns &slowdowns = summary.slowdowns;
    Json passes = array_of(learning.passes, pass_json);
    for (size_t pass = 0; pass < passes.size(); ++pass) {
        passes[pass]["checks"] = result.passes[pass].checks;
        passes[pass]["trials"] = result.passes[pass].trials;
        passes[pass]["spent_ms"] = result.passes[pass].spent_ms;
        passes[pass]["running_total"] = learning.running_totals[pass];
        passes[pass]["slow_executions"] = slowdowns.slow_by_pass[pass];
    }
    return {{"passes", passes},
            {"converged", or_null(result.converged)},
            {"stock_ms", learning.total.stock_ms},
            {"resolve_ms", learning.total.resolve_ms},
            {"spent_ms", learning.spent_ms},
            {"saving_per_pass_ms", learning.saving_per_pass_ms},
            {"repaid_after_passes", or_null(learning.repaid_after_passes)},
            {"worst_running_total", learning.worst_running_total},
            {"worst_execution", slowdowns.worst ? execution_json(*slowdowns.worst) : Json()},
            {"executions", slowdowns.executions},
            {"slow_executions", slowdowns.slow},
            {"slow_share", slowdowns.share(slowdowns.slow)},
            {"slow_stock_executions", slowdowns.slow_on_stock}};
}

Json plan_json(const BenchedStatement &statement, const std::string &outline) {
    const Plan &plan = *statement.times.find(outline);
    return {{"ms", or_null(plan.ms)},     {"regret", regret_of(statement, outline)},
            {"source", plan.source},      {"difference", or_null(plan.difference)},
            {"cost", or_null(plan.cost)}, {"outline", outline}};
}

Json statement_json(const BenchResult &result, const BenchedStatement &statement) {
    const auto plan = [&](const std::string &outline) { return plan_json(statement, outline); };
    return {{"name", statement.query.name},
            {"line", statement.query.line},
            {"query", statement.query.text},
            {"already_known", statement.already_known},
            {"margin", or_null(statement.closest_margin)},
            {"bucket", bucket_of(statement, result.buckets)},
            {"plans_found", statement.times.plans().size()},
            {"why_no_rivals", or_null(statement.why_no_rivals)},
            {"stock", plan(statement.stock_outline)},
            {"resolve", plan(statement.resolve_outlines[result.main_checkpoint])},
            {"converged", result.converged ? plan(statement.resolve_outlines.back()) : Json()},
            {"checkpoints", array_of(statement.resolve_outlines, plan)},
            {"fastest", plan(statement.times.fastest().outline)},
            {"planning", planning_json(statement.planning)},
            {"passes", array_of(statement.passes, pass_json)}};
}

Json write_json(const BenchedStatement &write) {
    return {{"name", write.query.name},
            {"line", write.query.line},
            {"query", write.query.text},
            {"timed", "reading part"},
            {"margin", or_null(write.closest_margin)},
            {"plans_found", write.times.plans().size()},
            {"stock", plan_json(write, write.stock_outline)},
            {"fastest", plan_json(write, write.times.fastest().outline)}};
}

Json error_json(const EstimateError &error) {
    return {{"plans", error.plans},
            {"scale", or_null(error.scale)},
            {"median", or_null(error.median)},
            {"percentile_90", or_null(error.percentile_90)},
            {"pairs", error.pairs},
            {"pairs_in_order", error.pairs_in_order}};
}

Json change_json(const PlanChange &change) {
    constexpr std::array effects = {"win", "neutral", "loss"};
    return {{"name", change.query.name},
            {"line", change.query.line},
            {"effect", effects.at(static_cast<size_t>(change.effect))},
            {"stock_ms", change.stock_ms},
            {"ms", or_null(change.plan.ms)},
            {"cut_off", change.plan.cut_off},
            {"difference", change.plan.difference}};
}

Json sweep_step_json(const SweepStep &step) {
    return {{"eager_penalty", step.penalty},
            {"wins", step.count(Effect::win)},
            {"losses", step.count(Effect::loss)},
            {"total_ms", step.total_ms},
            {"total_is_lower_bound", step.total_is_lower_bound()},
            {"changes", array_of(step.changes, change_json)}};
}

Json row_json(const std::string &row) {
    return Json::parse(row);
}

Json override_json(const Override &setting) {
    return {{"role", or_null(setting.role)},
            {"database", or_null(setting.database)},
            {"value", setting.value}};
}

Json setting_json(const ConfiguredSetting &setting) {
    return {{"server", or_null(setting.server)},
            {"overrides", array_of(setting.overrides, override_json)}};
}

Json configuration_json(const Configuration &configuration) {
    return {{"enabled", configuration.enabled},
            {"keep_constants", configuration.keeps_constants},
            {"mode", setting_json(configuration.mode)},
            {"min_cost", setting_json(configuration.min_cost)},
            {"min_duration", setting_json(configuration.min_duration)}};
}

Json step_json(const Step &step) {
    return {{"action", step.action}, {"why", step.why}, {"command", or_null(step.command)}};
}

Json event_json(const Event &event) {
    return row_json(event.json);
}

Json variant_json(const Variant &variant) {
    Json json = row_json(variant.json);
    json["label"] = or_null(label_of(variant));
    json["in_force"] = is_in_force(variant);
    json["still_at_stake_ms"] = variant.still_at_stake_ms;
    return json;
}

Json savings_json(const Savings &savings) {
    return {{"saved_ms", savings.saved_ms},
            {"lost_ms", savings.lost_ms},
            {"spent_ms", savings.spent_ms},
            {"net_ms", savings.net_ms()},
            {"measured_ms", savings.saved_ms - savings.estimated_ms},
            {"estimated_ms", savings.estimated_ms},
            {"is_lower_bound", savings.is_lower_bound},
            {"worker_ms", savings.worker_ms}};
}

Json concern_json(const Concern &concern) {
    return {{"queryid", or_null(concern.queryid)},
            {"what", concern.what},
            {"step", step_json(concern.step)}};
}

Json cure_json(const Cure &cure) {
    return row_json(cure.json);
}

Json entry_json(const Entry &entry) {
    return {{"queryid", or_null(entry.subject.queryid)},
            {"role", or_null(entry.subject.role)},
            {"database", or_null(entry.subject.database)},
            {"mode", or_null(entry.mode)},
            {"labels", entry.labels},
            {"changed", entry.changed},
            {"needs_attention", entry.needs_attention},
            {"runs_now", entry.runs_now},
            {"calls", entry.calls},
            {"rescues", entry.rescues},
            {"last_seen", or_null(entry.last_seen)},
            {"still_at_stake_ms", entry.still_at_stake_ms},
            {"time_saved_ms", entry.savings.saved_ms},
            {"time_spent_ms", entry.savings.spent_ms},
            {"time_lost_ms", entry.savings.lost_ms},
            {"savings", savings_json(entry.savings)},
            {"times", entry.times.empty() ? Json() : row_json(entry.times)},
            {"steps", array_of(entry.steps, step_json)},
            {"events", array_of(entry.events, event_json)},
            {"variants", array_of(entry.variants, variant_json)}};
}

Json summary_json(const Report &report) {
    return {{"statements", report.totals.statements},
            {"changed", report.totals.changed},
            {"need_attention", report.totals.need_attention},
            {"still_at_stake_ms", report.totals.still_at_stake_ms},
            {"savings", savings_json(report.totals.savings)},
            {"other_savings", savings_json(report.totals.unlisted)},
            {"attention", array_of(report.concerns, concern_json)},
            {"mode", mode_words(report)},
            {"cut", or_null(cut_words(report))},
            {"notices", array_of(report.notices, step_json)}};
}

} // namespace

std::string bench_json(const BenchResult &result) {
    const BenchSummary summary = summarize(result);
    const auto statement = [&](const BenchedStatement &s) { return statement_json(result, s); };
    return text_of({{"server", server_json(result.server)},
                    {"passes", result.checkpoints[result.main_checkpoint]},
                    {"runs", result.runs},
                    {"already_known", summary.already_known},
                    {"stock", score_json(summary.stock)},
                    {"resolve", score_json(summary.resolve[result.main_checkpoint])},
                    {"converged", result.converged ? score_json(summary.resolve.back()) : Json()},
                    {"checkpoints", checkpoints_json(result, summary)},
                    {"planning", planning_json(summary.mean_planning)},
                    {"learning", learning_json(result, summary)},
                    {"buckets", array_of(summary.buckets, bucket_json)},
                    {"statements", array_of(result.statements, statement)},
                    {"writes", array_of(result.writes, write_json)},
                    {"omitted", array_of(result.omissions, omission_json)}});
}

std::string calibrate_json(const Calibration &calibration) {
    return text_of({{"server", server_json(calibration.server)},
                    {"statements", calibration.statements},
                    {"writes", calibration.writes},
                    {"cost_error", error_json(calibration.cost_error)},
                    {"io_error", error_json(calibration.io_error)},
                    {"median_spearman", or_null(calibration.median_spearman)},
                    {"mean_regret", or_null(calibration.mean_regret)},
                    {"sweep", array_of(calibration.sweep, sweep_step_json)},
                    {"recommended_eager_penalty", calibration.recommended_penalty},
                    {"omitted", array_of(calibration.omissions, omission_json)}});
}

std::string report_json(const Report &report) {
    return text_of({{"server", server_json(report.server)},
                    {"status", row_json(report.status.json)},
                    {"buckets", array_of(report.buckets, row_json)},
                    {"violations", array_of(report.violations, row_json)},
                    {"decisions", array_of(report.decisions, row_json)},
                    {"configuration", configuration_json(report.configuration)},
                    {"summary", summary_json(report)},
                    {"cures", array_of(report.cures, cure_json)},
                    {"savings_by_hour", array_of(report.hours, row_json)},
                    {"statements", array_of(report.entries, entry_json)},
                    {"events", array_of(report.events, event_json)},
                    {"glossary", glossary()}});
}

} // namespace margin::cli
