#include "core/plan/eager.h"

#include "border/feedback.h"

#include <algorithm>
#include <iterator>

namespace margin {
namespace {

double largest_table(const Plan &plan, const Node &node) {
    double rows = node.table_rows;
    for (const int input : node.inputs)
        rows = std::max(rows, largest_table(plan, plan.at(input)));
    return rows;
}

// A low row estimate is no proof that the LIMIT stays unfilled: it is the usual mistake.
bool could_stop(const Plan &plan, const Node &limit) {
    if (limit.kind != MARGIN_LIMIT || limit.limit_count < 0)
        return false;
    const Node &input = plan.outer(limit);
    const bool huge_offset =
        limit.limit_offset > limit.limit_count && limit.limit_offset >= input.rows / 2;
    const bool huge_limit =
        limit.limit_offset + limit.limit_count >= std::max(input.rows, largest_table(plan, input));
    return !huge_offset && !huge_limit;
}

// Calls visit(join, drained) for the topmost joins under each LIMIT that no aggregate hides.
template <typename Visit>
void joins_under(const Plan &plan, const Node &node, bool drained, const Visit &visit) {
    if (node.is_join()) {
        visit(node, drained);
        return;
    }
    if (node.aggregates() || node.kind == MARGIN_LIMIT)
        return;
    for (const int input : node.inputs)
        joins_under(plan, plan.at(input), drained || node.blocks(), visit);
}

template <typename Visit> void limited_joins(const Plan &plan, const Visit &visit) {
    for (const Node &node : plan.nodes())
        if (could_stop(plan, node))
            joins_under(plan, plan.outer(node), false, visit);
}

class Charge {
public:
    Charge(const Plan &plan, double min_rows, const std::vector<MarginSize> &observed)
        : plan_(plan), min_rows_(min_rows), observed_(observed) {}

    // drained: something above reads this join to its end.
    [[nodiscard]] double children(const Node &join, bool drained) const {
        // The inner side of a nested loop is probed, not read whole.
        const bool probed = join.kind == MARGIN_NESTED_LOOP;
        return child(plan_.outer(join), drained) + child(plan_.inner(join), drained && !probed);
    }

private:
    [[nodiscard]] double child(const Node &node, bool drained) const {
        if (node.kind == MARGIN_LIMIT)
            return 0;
        const double size = size_of(node);
        const double whole = drained && size > min_rows_ ? size : 0;
        // A child that is a join may fan out from a single row. No row is charged twice.
        if (node.is_join())
            return std::max(whole, children(node, drained));
        const bool one_relation = (node.below & (node.below - 1)) == 0;
        const bool is_source =
            node.inputs.empty() || node.reads_table() || (one_relation && node.inputs.size() > 1);
        if (is_source)
            return whole;
        double total = 0;
        for (const int input : node.inputs)
            total += child(plan_.at(input), drained || node.blocks());
        return total;
    }

    [[nodiscard]] double size_of(const Node &node) const {
        for (const MarginSize &size : observed_)
            if (size.relation != 0 && size.relation == node.below)
                return size.rows;
        return node.rows;
    }

    const Plan &plan_;
    double min_rows_;
    const std::vector<MarginSize> &observed_;
};

// Node::below, for a caller that may not allocate.
MarginRelations relations_below(const MarginPlan &plan, int top) {
    MarginRelations below = 0;
    int subplan = plan.node_count; // the one being passed over
    for (int i = top + 1; i < plan.node_count && plan.nodes[i].parent >= top; i++) {
        if (plan.nodes[i].parent >= subplan)
            continue;
        subplan = plan.nodes[i].link >= MARGIN_SUBPLAN_ONCE ? i : plan.node_count;
        if (subplan != i)
            below |= plan.nodes[i].relation;
    }
    return below;
}

} // namespace

MarginRelations stoppable_joins(const Plan &plan) {
    MarginRelations stoppable = 0;
    limited_joins(plan, [&](const Node &join, bool drained) {
        if (!drained)
            stoppable |= join.below;
    });
    return stoppable;
}

double eager_rows(const Plan &plan, MarginRelations stoppable, double min_rows,
                  const std::vector<MarginSize> &observed) {
    const Charge charge(plan, min_rows, observed);
    double rows = 0;
    limited_joins(plan, [&](const Node &join, bool drained) {
        if ((join.below & stoppable) != 0)
            rows += charge.children(join, drained);
    });
    return rows;
}

extern "C" void margin_record_sizes(MarginVariant *variant, const MarginPlan *counted) {
    MarginSize sizes[MARGIN_OBSERVED_SIZES] = {};
    const auto note = [&sizes](const MarginNode &node, MarginRelations relations) {
        if (relations == 0 || !node.exhausted || (node.loops != 1 && !node.parallel))
            return;
        auto *size = std::find_if(std::begin(sizes), std::end(sizes), [&](const MarginSize &slot) {
            return slot.relation == relations || slot.relation == 0;
        });
        if (size != std::end(sizes))
            *size = {relations, size->rows + node.actual_rows};
    };
    // There is room for a few: tables first, then joins from the innermost out.
    for (int i = 0; i < counted->node_count; i++)
        if (counted->nodes[i].kind != MARGIN_BITMAP_INDEX_SCAN)
            note(counted->nodes[i], counted->nodes[i].relation);
    for (int i = counted->node_count - 1; i >= 0; i--)
        if (kind_joins(counted->nodes[i].kind))
            note(counted->nodes[i], relations_below(*counted, i));
    variant->wants_sizes = 0;
    variant->sizes_changed = sizes[0].relation != 0 ? 1 : 0;
    std::copy(std::begin(sizes), std::end(sizes), std::begin(variant->sizes));
}

} // namespace margin
