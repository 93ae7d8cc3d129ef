// Every write pays for an index, so one is named only where it takes away most of the work.
#include "core/plan/index_advice.h"

#include "core/plan/index_design.h"

#include <algorithm>

namespace margin {
namespace {

constexpr double kFewRows = 2000;
// A row costs several times more through an index than in a sequential scan.
constexpr double kGain = 20;
// Of a run's work, the share that one index must save, and that all must save together.
constexpr double kShareOfOne = 0.1;
constexpr double kShareOfAll = 0.5;

struct Run {
    Plan plan;
    std::vector<MarginDemand> demands;
};

struct Wish {
    uint32_t table;
    MarginRelations relation;
    Design design;
    Effort effort; // without the index

    [[nodiscard]] double saving() const { return effort.total() - design.effort.total(); }
};

double work_of(const Plan &plan) {
    double work = 0;
    for (int i = 0; i < static_cast<int>(plan.nodes().size()); i++) {
        const Node &node = plan.at(i);
        if (node.reads_table())
            work += effort_of(plan, i).total();
        else if (node.kind == MARGIN_OTHER_SCAN || node.is_join())
            work += node.actual_rows;
    }
    return work;
}

// The partitions of a table make one wish together.
std::vector<Wish> all_wishes(const Run &run) {
    std::vector<Wish> wishes;
    for (const MarginDemand &demand : run.demands) {
        const std::optional<Design> design = design_index(run.plan, demand);
        if (!design)
            continue;
        const Wish wish{demand.table, run.plan.at(demand.node).relation, *design,
                        effort_of(run.plan, demand.node)};
        const auto twin = std::find_if(wishes.begin(), wishes.end(), [&wish](const Wish &other) {
            return other.table == wish.table && same_index(other.design, wish.design);
        });
        if (twin == wishes.end()) {
            wishes.push_back(wish);
        } else {
            twin->effort += wish.effort;
            twin->design.effort += wish.design.effort;
        }
    }
    return wishes;
}

std::vector<Wish> worthwhile_wishes(const Run &run) {
    const double work = work_of(run.plan);
    std::vector<Wish> wishes;
    double saving = 0;
    for (const Wish &wish : all_wishes(run)) {
        if (wish.saving() >= std::max(kFewRows, kShareOfOne * work) &&
            wish.effort.total() >= kGain * wish.design.effort.total()) {
            wishes.push_back(wish);
            saving += wish.saving();
        }
    }
    return saving >= kShareOfAll * work ? wishes : std::vector<Wish>{};
}

// To read all matches and sort them suits only the values that have few, so that does not count.
bool serves_well(const Run &run, const Wish &wish) {
    Effort effort;
    for (const MarginDemand &demand : run.demands) {
        const Node &scan = run.plan.at(demand.node);
        if (demand.table != wish.table || scan.relation != wish.relation)
            continue;
        const bool walks = demand.order_count > 0 && !run.plan.at(demand.order_node).blocks();
        if ((scan.kind == MARGIN_SEQ_SCAN && scan.actual_rows + scan.removed_rows > 0) ||
            (wish.design.stops_early && !walks))
            return false;
        effort += effort_of(run.plan, demand.node);
    }
    return run.plan.root().exhausted && effort.descents > 0 &&
           effort.total() < std::max(kFewRows, kGain * wish.design.effort.total());
}

MarginMissingIndex as_missing(const Wish &wish, const std::vector<Run> &runs) {
    const Design &design = wish.design;
    const auto serves = [&wish](const Run &run) { return serves_well(run, wish); };
    return {wish.table,       design.index,
            design.exists,    design.exists || std::any_of(runs.begin(), runs.end(), serves),
            wish.effort.rows, design.effort.rows};
}

} // namespace

std::vector<MarginMissingIndex> missing_indexes(const std::vector<MarginCountedRun> &counted) {
    std::vector<Run> runs;
    runs.reserve(counted.size());
    for (const MarginCountedRun &run : counted)
        runs.push_back({Plan(*run.plan), {run.demands, run.demands + run.demand_count}});

    std::vector<Wish> wishes;
    for (const Run &run : runs) {
        const std::vector<Wish> own = worthwhile_wishes(run);
        wishes.insert(wishes.end(), own.begin(), own.end());
    }
    std::stable_sort(wishes.begin(), wishes.end(), [](const Wish &left, const Wish &right) {
        return left.saving() > right.saving();
    });

    std::vector<MarginMissingIndex> found;
    for (const Wish &wish : wishes)
        if (std::none_of(found.begin(), found.end(),
                         [&wish](const auto &other) { return other.table == wish.table; }))
            found.push_back(as_missing(wish, runs));
    return found;
}

// Better statistics cost nothing, so they come before an index that is much like one that exists.
extern "C" unsigned margin_index_forms(const MarginMissingIndex *missing, bool has_other_cure) {
    const bool plain = !missing->exists && !(missing->is_served && has_other_cure);
    const bool covering = missing->index.included_count > 0 && !has_other_cure;
    return (plain ? unsigned{MARGIN_PLAIN_INDEX} : 0) |
           (covering ? unsigned{MARGIN_COVERING_INDEX} : 0);
}

} // namespace margin
