#include "cli/bench/plan_search.h"

#include "cli/sql/explain.h"
#include "cli/sql/extension.h"

#include <algorithm>
#include <cmath>

namespace margin::cli {
namespace {

// The enable_* settings to switch off together.
using SettingSet = std::vector<std::string>;

const std::vector<SettingSet> &setting_sets() {
    static const std::vector<SettingSet> sets = {
        {"nestloop"},
        {"hashjoin"},
        {"mergejoin"},
        {"seqscan"},
        {"indexscan"},
        {"indexonlyscan"},
        {"bitmapscan"},
        {"tidscan"},
        {"sort"},
        {"incremental_sort"},
        {"hashagg"},
        {"material"},
        {"memoize"},
        {"gathermerge"},
        {"parallel_hash"},
        {"parallel_append"},
        {"nestloop", "mergejoin"},
        {"nestloop", "hashjoin"},
        {"hashjoin", "mergejoin"},
        {"indexscan", "bitmapscan"},
        {"seqscan", "bitmapscan"},
        {"seqscan", "indexscan"},
        {"nestloop", "indexscan"},
        {"nestloop", "seqscan"},
        {"hashjoin", "seqscan"},
        {"sort", "hashagg"},
        {"sort", "hashjoin"},
        {"nestloop", "mergejoin", "indexscan"},
        {"hashjoin", "mergejoin", "seqscan"},
        {"hashjoin", "mergejoin", "memoize"},
    };
    return sets;
}

std::string description_of(const SettingSet &set) {
    std::string description;
    for (const std::string &name : set)
        description += (description.empty() ? "enable_" : ", enable_") + name + " = off";
    return description;
}

void switch_off(ReadOnlyTransaction &transaction, const SettingSet &set) {
    for (const std::string &name : set)
        transaction.set("enable_" + name, "off");
    // The charge for a disabled node would start the JIT compiler on the smallest statement.
    transaction.set("jit", "off");
}

void record(BenchedStatement &statement, const std::vector<Candidate> &candidates) {
    for (const Candidate &candidate : candidates) {
        const bool is_rival = &candidate != &candidates.front();
        statement.times.record({candidate.outline, is_rival ? "rival" : "stock",
                                candidate.difference, candidate.cost,
                                candidate.finished() ? candidate.ms : std::nullopt,
                                candidate.cut_off ? candidate.ms.value_or(0) : 0});
        if (is_rival && candidate.margin)
            statement.closest_margin =
                std::min(*candidate.margin, statement.closest_margin.value_or(1));
    }
}

class PlanSearch {
public:
    PlanSearch(Connection &connection, Extension &extension, BenchedStatement &statement)
        : connection_(connection), extension_(extension), statement_(statement),
          query_(statement.query), times_(statement.times) {}

    void run(int runs) {
        for (int run = 0; run < runs; ++run) {
            time_stock_plan();
            if (resolve_differs())
                time_resolve_plan(connection_, statement_);
            if (run == 0 || only_rivals_reach_a_contender())
                time_rivals();
            if (run == 0)
                find_setting_plans();
            for (const auto &[outline, set] : setting_plans_)
                if (times_.could_be_fastest(outline))
                    time_setting_plan(outline, set);
        }
    }

private:
    [[nodiscard]] bool resolve_differs() const {
        return statement_.resolve_outlines.back() != statement_.stock_outline;
    }

    [[nodiscard]] bool is_timed_directly(const std::string &outline) const {
        return outline == statement_.stock_outline ||
               outline == statement_.resolve_outlines.back() || setting_plans_.count(outline) > 0;
    }

    // Every rival runs again with it, so it has to beat the plans that are cheaper to repeat.
    [[nodiscard]] bool only_rivals_reach_a_contender() const {
        return statement_.why_no_rivals.empty() && !is_timed_directly(times_.fastest().outline);
    }

    void time_stock_plan() {
        ReadOnlyTransaction transaction(connection_, query_.settings, Mode::off);
        times_.record({statement_.stock_outline, "stock", "", std::nullopt,
                       execution_ms(transaction, query_.text)});
    }

    void time_rivals() {
        try {
            record(statement_, extension_.measure(query_, contender_ratio));
        } catch (const SqlError &refusal) {
            statement_.why_no_rivals = refusal.what();
        }
    }

    void find_setting_plans() {
        for (const SettingSet &set : setting_sets()) {
            ReadOnlyTransaction transaction(connection_, query_.settings, Mode::off);
            switch_off(transaction, set);
            const std::string outline = outline_of(transaction, query_.text);
            if (is_timed_directly(outline))
                continue;
            setting_plans_.emplace(outline, set);
            times_.record({outline, "settings", description_of(set),
                           cost_of(transaction, query_.text), std::nullopt});
        }
    }

    void time_setting_plan(const std::string &outline, const SettingSet &set) {
        const double cutoff_ms = contender_ratio * *times_.fastest().ms;
        // The timeout also covers planning, and the scheduler's delays.
        const double timeout_ms = cutoff_ms + 2 * statement_.planning.stock_ms + 3;
        Plan sighting;
        sighting.outline = outline;

        ReadOnlyTransaction transaction(connection_, query_.settings, Mode::off);
        switch_off(transaction, set);
        try {
            transaction.set("statement_timeout", std::to_string(std::llround(timeout_ms)));
            sighting.ms = execution_ms(transaction, query_.text);
        } catch (const SqlError &) {
            // Cut off, or it raised an error that stock's plan avoids. Either way it has lost.
            sighting.at_least_ms = cutoff_ms;
        }
        times_.record(sighting);
    }

    Connection &connection_;
    Extension &extension_;
    BenchedStatement &statement_;
    const Query &query_;
    PlanTimes &times_;
    std::map<std::string, SettingSet> setting_plans_; // by outline
};

} // namespace

std::string resolve_outline_of(ReadOnlyTransaction &transaction,
                               const BenchedStatement &statement) {
    const std::string outline = outline_of(transaction, statement.query.text);
    const bool drops_jit = outline == statement.stock_outline && statement.stock_is_compiled &&
                           !is_compiled(transaction, statement.query.text);
    return drops_jit ? outline + without_jit : outline;
}

void time_resolve_plan(Connection &connection, BenchedStatement &statement) {
    const Query &query = statement.query;
    ReadOnlyTransaction transaction(connection, query.settings, Mode::resolve);
    transaction.set("pg_margin.trial_budget", "0");
    transaction.set("pg_margin.rescue", "off");
    statement.times.record({resolve_outline_of(transaction, statement), "resolve", "",
                            cost_of(transaction, query.text),
                            execution_ms(transaction, query.text)});
}

void search_plans(Connection &connection, Extension &extension, BenchedStatement &statement,
                  int runs) {
    PlanSearch(connection, extension, statement).run(runs);
}

void time_reading_parts(Extension &extension, BenchedStatement &statement, int runs) {
    for (int run = 0; run < runs; ++run) {
        const std::vector<Candidate> candidates =
            extension.measure(statement.query, contender_ratio);
        if (candidates.empty() || !candidates.front().finished())
            throw SqlError("the planner's plan did not finish its trial");
        statement.stock_outline = candidates.front().outline;
        record(statement, candidates);
    }
}

} // namespace margin::cli
