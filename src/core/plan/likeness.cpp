#include "core/plan/likeness.h"

#include "core/plan/hash.h"

#include <numeric>
#include <set>

namespace margin {
namespace {

// For each node, a hash of what it and its inputs read. A bitmap scan reads what a plain scan of
// its index does.
std::vector<uint64_t> reads_of(const Plan &plan) {
    std::vector<uint64_t> reads(plan.nodes().size());
    for (size_t i = reads.size(); i-- > 0;) {
        const Node &node = plan.nodes()[i];
        reads[i] =
            node.index != 0 || node.kind == MARGIN_SEQ_SCAN ? mix(node.relation, node.index) : 0;
        for (const int input : node.inputs)
            reads[i] += reads[static_cast<size_t>(input)];
    }
    return reads;
}

// How much a scan reads depends on the rows that repeat it, and on whether anything can stop it
// early. Under a LIMIT, their order matters too.
Access access_by(const Plan &plan, const std::vector<uint64_t> &reads, size_t scan) {
    Access access{reads[scan], 0};
    uint64_t order = 0;
    for (const Node *node = &plan.nodes()[scan]; node->parent >= 0; node = &plan.at(node->parent)) {
        const Node &above = plan.at(node->parent);
        if (above.blocks() || above.kind == MARGIN_LIMIT)
            return {mix(access.scan, above.blocks() ? 1 : order), access.joins};
        if (above.kind == MARGIN_NESTED_LOOP && node->link == MARGIN_INNER) {
            access.scan = mix(access.scan, plan.outer(above).below);
            order += reads[static_cast<size_t>(above.inputs.front())];
        }
        if (above.is_join())
            access.joins = mix(mix(access.joins, above.kind), above.below);
    }
    return access;
}

} // namespace

Access access_to(const Plan &plan, MarginRelations relation) {
    std::set<uint64_t> scans;
    std::set<uint64_t> joins;
    const std::vector<uint64_t> reads = reads_of(plan);
    for (size_t i = 0; i < reads.size(); i++) {
        if (plan.nodes()[i].reads_table() &&
            (relation == 0 || plan.nodes()[i].relation == relation)) {
            const Access access = access_by(plan, reads, i);
            scans.insert(access.scan);
            joins.insert(access.joins);
        }
    }
    return {std::accumulate(scans.begin(), scans.end(), uint64_t{0}, mix),
            std::accumulate(joins.begin(), joins.end(), uint64_t{0}, mix)};
}

int likeness(const Access &one, const Access &other) {
    if (one.scan == 0 || one.scan != other.scan)
        return 0;
    return one.joins == other.joins ? 2 : 1;
}

} // namespace margin
