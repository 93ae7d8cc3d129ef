// Why an estimate failed: which scans surprised, and what their statistics make of it.
#include "core/plan/advice.h"

#include <algorithm>

namespace margin {
namespace {

constexpr double kSurprise = 5;
constexpr double kSurpriseRows = 50;
constexpr double kStale = 0.02;
// What a sort or a hash holds for a row beside its columns.
constexpr double kRowOverheadBytes = 64;

// The share of its rows that a node was expected to deliver before a LIMIT stopped it.
double expected_fraction(const Plan &plan, const Node &node) {
    if (node.parent < 0 || node.link >= MARGIN_SUBPLAN_ONCE)
        return 1;
    const Node &above = plan.at(node.parent);
    if (above.kind == MARGIN_LIMIT)
        return limit_fraction(above, node);
    if (above.blocks() || (above.is_join() && node.link == MARGIN_INNER))
        return 1;
    return expected_fraction(plan, above);
}

double surprise_size(const MarginSurprise &surprise) {
    const double high = std::max(surprise.expected_rows, surprise.actual_rows);
    const double low = std::min(surprise.expected_rows, surprise.actual_rows);
    return high - low < kSurpriseRows ? 0 : high / std::max(1.0, low);
}

MarginSurprise compare(const Plan &plan, int index) {
    const Node &scan = plan.at(index);
    const double loops = scan.parallel ? 1 : scan.loops;
    const double sharers = scan.parallel ? scan.loops : 1;
    const double indexed = scan.index != 0 ? scan.index_selectivity * scan.table_rows : 0;
    const double visited = (scan.actual_rows + scan.removed_rows) / loops;
    const double fraction = expected_fraction(plan, scan);
    if (fraction < 1) {
        const double whole = scan.kind == MARGIN_SEQ_SCAN ? scan.table_rows : indexed;
        const MarginSurprise walk{index, true, fraction * std::max(whole, scan.rows), visited};
        if (walk.actual_rows > walk.expected_rows && surprise_size(walk) >= kSurprise)
            return walk;
    }
    // An index condition can be badly estimated although the filter after it hides that.
    if (scan.index != 0 && visited >= kSurprise * std::max(1.0, indexed) + kSurpriseRows)
        return {index, false, std::max(1.0, indexed), visited};
    const double expected = scan.rows * sharers;
    const double actual = scan.actual_rows / loops;
    // A scan that was stopped early shows only a lower bound.
    return {index, false, expected, scan.exhausted ? actual : std::max(actual, expected)};
}

} // namespace

std::vector<MarginSurprise> surprises(const Plan &plan) {
    std::vector<MarginSurprise> found;
    for (int i = 0; i < static_cast<int>(plan.nodes().size()); i++) {
        if (!plan.at(i).reads_table() || plan.at(i).loops == 0)
            continue;
        const MarginSurprise surprise = compare(plan, i);
        if (surprise_size(surprise) >= kSurprise)
            found.push_back(surprise);
    }
    std::stable_sort(found.begin(), found.end(), [](const auto &left, const auto &right) {
        return surprise_size(left) > surprise_size(right);
    });
    return found;
}

extern "C" double margin_work_mem_needed(const MarginSettings *settings, const MarginNode *node) {
    const double bytes =
        node->actual_rows / std::max(1.0, node->loops) * (node->width + kRowOverheadBytes);
    const double share =
        node->kind == MARGIN_HASH ? settings->work_mem_bytes / settings->hash_mem_bytes : 1;
    return std::max(2 * settings->work_mem_bytes, bytes * share);
}

extern "C" MarginHabit margin_habit_of(const MarginSettings *settings, const MarginPlan *counted,
                                       int node) {
    const MarginNode &own = counted->nodes[node];
    if (own.spilled &&
        margin_work_mem_needed(settings, &own) <= kSurprise * settings->work_mem_bytes)
        return MARGIN_JUST_SPILLS;
    if (own.kind != MARGIN_SEQ_SCAN || own.loops < kSurprise ||
        own.removed_rows + own.actual_rows < own.loops * kSurprise * kSurpriseRows)
        return MARGIN_NO_HABIT;
    for (int at = node; at >= 0; at = counted->nodes[at].parent)
        if (counted->nodes[at].link == MARGIN_SUBPLAN_PER_ROW)
            return MARGIN_SCANS_PER_ROW;
    return MARGIN_NO_HABIT;
}

extern "C" unsigned margin_causes(const MarginSurprise *surprise,
                                  const MarginStatisticsFacts *facts) {
    const bool stale =
        !facts->analyzed || facts->page_growth > kStale || facts->rewritten_rows > kStale;
    unsigned causes = stale ? unsigned{MARGIN_STALE_STATISTICS} : 0;
    if (surprise->late_match)
        return causes | MARGIN_LATE_MATCH;
    // More rows than expected are the missing value's doing only if it alone has too many.
    const bool explains = surprise->actual_rows < surprise->expected_rows ||
                          surprise->actual_rows > 2 * facts->assumed_rows;
    if (facts->analyzed && facts->has_missing_value && explains)
        causes |= MARGIN_MISSING_VALUE;
    if (!stale && facts->filtered_columns > 1 && !facts->has_extended_statistics &&
        (causes == 0 || surprise->actual_rows > surprise->expected_rows))
        causes |= MARGIN_CORRELATED_COLUMNS;
    return causes;
}

} // namespace margin
