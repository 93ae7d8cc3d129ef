#include "core/plan/io_model.h"

#include <algorithm>
#include <cmath>

namespace margin {
namespace {

constexpr double kRowOverheadBytes = 24;

// Pages that one process touches for one node and everything under it.
struct Pages {
    double once = 0;  // not again when the node is rescanned
    double start = 0; // before the first row
    double run = 0;   // spread over the rows

    [[nodiscard]] double scan(double fraction = 1) const { return start + run * fraction; }
    [[nodiscard]] double all() const { return once + scan(); }
    void operator+=(const Pages &other) {
        once += other.once;
        start += other.start;
        run += other.run;
    }
};

double stored_bytes(const Node &node) {
    return node.rows * (node.width + kRowOverheadBytes);
}

// Written once and read back once.
double spill_pages(const Node &node, double memory_bytes) {
    return stored_bytes(node) > memory_bytes ? 2 * stored_bytes(node) / kPageBytes : 0;
}

// The leader helps less the more workers it has to serve.
double processes(const Node &gather) {
    return std::max(1.0, gather.workers + std::max(0.0, 1 - 0.3 * gather.workers));
}

// Rows in index order lie side by side to the extent that the index follows the heap.
double heap_pages(const Node &table, double rows, double correlation, double if_scattered) {
    const double if_adjacent =
        std::min(rows, 1 + rows * table.table_pages / std::max(1.0, table.table_rows));
    const double order = correlation * correlation;
    return order * if_adjacent + (1 - order) * if_scattered;
}

class Model {
public:
    Model(const Plan &plan, const MarginSettings &settings) : plan_(plan), settings_(settings) {}

    [[nodiscard]] Pages pages(const Node &node, double sharers) const {
        Pages total = own_pages(node, sharers);
        if (node.parallel && node.reads_table())
            total.run /= sharers;
        for (const int index : node.subplans) {
            const Node &subplan = plan_.at(index);
            const Pages each = pages(subplan, 1);
            total.once += each.once;
            const double call = each.scan(subplan.first_match ? first_row(subplan) : 1);
            if (subplan.link == MARGIN_SUBPLAN_ONCE)
                total.once += call;
            else
                total.run += call * node.rows;
        }
        return total;
    }

private:
    static double first_row(const Node &node) { return 1 / std::max(1.0, node.rows); }

    static Pages index_pages(const Node &node) {
        return {0, node.index_height + 1, node.index_selectivity * node.index_pages};
    }

    static Pages index_scan(const Node &node) {
        Pages pages = index_pages(node);
        const double rows = node.index_selectivity * node.table_rows;
        const double heap = heap_pages(node, rows, node.correlation, rows);
        pages.run += node.kind == MARGIN_INDEX_SCAN ? heap : heap * (1 - node.all_visible);
        pages.once += node.kind == MARGIN_INDEX_SCAN ? 0 : 1; // the visibility map
        return pages;
    }

    [[nodiscard]] Pages bitmap_heap_scan(const Node &node) const {
        const Node &bitmap = plan_.outer(node);
        const double table = std::max(1.0, node.table_pages);
        const double distinct = table * (1 - std::exp(-bitmap.rows / table));
        return {0, pages(bitmap, 1).all(),
                heap_pages(node, bitmap.rows, bitmap.correlation, distinct)};
    }

    [[nodiscard]] Pages nested_loop(const Node &node, double sharers) const {
        const Node &outer = plan_.outer(node);
        const Node &inner = plan_.inner(node);
        const Pages probe = pages(inner, sharers);
        const double probes = inner.kind == MARGIN_MEMOIZE && inner.distinct_keys > 0
                                  ? std::min(outer.rows, inner.distinct_keys)
                                  : outer.rows;
        // A probe without a match reads to the end.
        const double matched = node.first_match ? std::min(1.0, node.rows / outer.rows) : 0;
        Pages total = pages(outer, sharers);
        total.once += probe.once;
        total.run += probes * probe.scan(matched * first_row(inner) + (1 - matched));
        return total;
    }

    [[nodiscard]] bool is_shared(const Node &node) const {
        return node.parallel || (!node.inputs.empty() && is_shared(plan_.outer(node)));
    }

    [[nodiscard]] Pages inputs(const Node &node, double sharers) const {
        Pages total;
        for (const int input : node.inputs) {
            const Node &child = plan_.at(input);
            Pages member = pages(child, sharers);
            // A Parallel Append gives a member that cannot be shared to one process.
            if (node.kind == MARGIN_APPEND && node.parallel && !is_shared(child))
                member = {member.once / sharers, member.start / sharers, member.run / sharers};
            if (node.kind == MARGIN_APPEND) // a later member starts only if it is reached
                total += {member.once, 0, member.scan()};
            else
                total += member;
        }
        return total;
    }

    [[nodiscard]] double sort_spill(const Node &sort) const {
        if (sort.parent >= 0) {
            const Node &above = plan_.at(sort.parent);
            if (above.kind == MARGIN_LIMIT && above.limit_count >= 0 &&
                stored_bytes(sort) * limit_fraction(above, sort) <= settings_.work_mem_bytes)
                return 0;
        }
        return spill_pages(sort, settings_.work_mem_bytes);
    }

    [[nodiscard]] Pages own_pages(const Node &node, double sharers) const {
        switch (node.kind) {
        case MARGIN_SEQ_SCAN:
            return {0, 0, node.table_pages};
        case MARGIN_TID_SCAN:
            return {0, 0, std::min(node.rows, node.table_pages)};
        case MARGIN_INDEX_SCAN:
        case MARGIN_INDEX_ONLY_SCAN:
            return index_scan(node);
        case MARGIN_BITMAP_INDEX_SCAN:
            return index_pages(node);
        case MARGIN_BITMAP_HEAP_SCAN:
            return bitmap_heap_scan(node);
        case MARGIN_NESTED_LOOP:
            return nested_loop(node, sharers);
        case MARGIN_GATHER:
        case MARGIN_GATHER_MERGE: {
            const double count = processes(node);
            const Pages each = inputs(node, count);
            return {each.once * count, each.start * count, each.run * count};
        }
        default:
            return reshape(node, inputs(node, sharers));
        }
    }

    // What a node that reads no table does to the pages of its inputs.
    [[nodiscard]] Pages reshape(const Node &node, Pages below) const {
        const double hash_memory = settings_.hash_mem_bytes;
        switch (node.kind) {
        case MARGIN_LIMIT:
            below.run *= limit_fraction(node, plan_.outer(node));
            return below;
        case MARGIN_HASH_JOIN:
            if (spill_pages(plan_.inner(node), hash_memory) > 0)
                below.run += spill_pages(plan_.outer(node), 0);
            return below;
        case MARGIN_MATERIALIZE:
            return {below.all(), 0, spill_pages(node, settings_.work_mem_bytes) / 2};
        case MARGIN_SORT:
            return {below.once, below.scan() + sort_spill(node), 0};
        case MARGIN_HASH:
        case MARGIN_HASH_AGGREGATE: {
            const bool spills = spill_pages(node, hash_memory) > 0;
            return {below.once, below.scan() + (spills ? spill_pages(plan_.outer(node), 0) : 0), 0};
        }
        default:
            return node.blocks() ? Pages{below.once, below.scan(), 0} : below;
        }
    }

    const Plan &plan_;
    const MarginSettings &settings_;
};

} // namespace

double io_bytes(const Plan &plan, const MarginSettings &settings) {
    constexpr double kMostPages = 1e15; // keeps the bytes inside a bigint
    const double pages = Model(plan, settings).pages(plan.root(), 1).all();
    return std::ceil(std::min(kMostPages, pages)) * kPageBytes;
}

} // namespace margin
