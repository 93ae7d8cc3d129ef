#include "core/plan/plan.h"

#include "core/plan/hash.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>

namespace margin {
namespace {

void add_new(std::vector<MarginRule> &rules, const std::vector<MarginRule> &more) {
    for (const MarginRule &rule : more)
        if (std::none_of(rules.begin(), rules.end(),
                         [&rule](const MarginRule &other) { return same_rule(rule, other); }))
            rules.push_back(rule);
}

MarginRuleKind method_rule(MarginNodeKind join) {
    if (join == MARGIN_NESTED_LOOP)
        return MARGIN_FORBID_NESTED_LOOP;
    return join == MARGIN_MERGE_JOIN ? MARGIN_FORBID_MERGE_JOIN : MARGIN_FORBID_HASH_JOIN;
}

bool kind_blocks(MarginNodeKind kind) {
    return kind == MARGIN_HASH || kind == MARGIN_SORT || kind == MARGIN_PLAIN_AGGREGATE ||
           kind == MARGIN_HASH_AGGREGATE || kind == MARGIN_SET_OPERATION;
}

bool is_exhausted(const MarginNode &node, const MarginNode &above, bool finished) {
    if (node.link >= MARGIN_SUBPLAN_ONCE)
        return finished && !node.first_match;
    if (kind_blocks(above.kind))
        return finished || above.actual_rows > 0;
    if (above.kind == MARGIN_LIMIT)
        return above.exhausted &&
               (above.limit_count < 0 || above.actual_rows < above.limit_count * above.loops);
    const bool stops_probe = above.first_match && node.link == MARGIN_INNER;
    return above.exhausted && above.kind != MARGIN_MERGE_JOIN && !stops_probe;
}

// Every way of looking up one key reads the same few pages, so they are all one plan.
MarginNode as_plain_lookup(const MarginPlan &plan, int at) {
    MarginNode node = plan.nodes[at];
    const bool by_bitmap = node.kind == MARGIN_BITMAP_HEAP_SCAN && at + 1 < plan.node_count;
    const MarginNode &index_scan = plan.nodes[by_bitmap ? at + 1 : at];
    if (index_scan.lookup && node.kind != MARGIN_BITMAP_INDEX_SCAN) {
        node.kind = MARGIN_INDEX_SCAN;
        node.index = index_scan.index;
        node.backward = false;
    }
    return node;
}

uint32_t families_of(const MarginNode &node) {
    static constexpr std::array<std::pair<MarginNodeKind, uint32_t>, 15> by_kind{{
        {MARGIN_SEQ_SCAN, bit(MARGIN_NO_SEQ_SCAN)},
        {MARGIN_INDEX_SCAN, bit(MARGIN_NO_INDEX_SCAN)},
        {MARGIN_INDEX_ONLY_SCAN, bit(MARGIN_NO_INDEX_SCAN) | bit(MARGIN_NO_INDEX_ONLY_SCAN)},
        {MARGIN_BITMAP_HEAP_SCAN, bit(MARGIN_NO_BITMAP_SCAN)},
        {MARGIN_TID_SCAN, bit(MARGIN_NO_TID_SCAN)},
        {MARGIN_NESTED_LOOP, bit(MARGIN_NO_NESTED_LOOP)},
        {MARGIN_MERGE_JOIN, bit(MARGIN_NO_MERGE_JOIN)},
        {MARGIN_HASH_JOIN, bit(MARGIN_NO_HASH_JOIN)},
        {MARGIN_SORT, bit(MARGIN_NO_SORT)},
        {MARGIN_INCREMENTAL_SORT, bit(MARGIN_NO_INCREMENTAL_SORT)},
        {MARGIN_HASH_AGGREGATE, bit(MARGIN_NO_HASH_AGGREGATE)},
        {MARGIN_MATERIALIZE, bit(MARGIN_NO_MATERIALIZE)},
        {MARGIN_MEMOIZE, bit(MARGIN_NO_MEMOIZE)},
        {MARGIN_GATHER, bit(MARGIN_NO_PARALLELISM)},
        {MARGIN_GATHER_MERGE, bit(MARGIN_NO_PARALLELISM) | bit(MARGIN_NO_GATHER_MERGE)},
    }};
    if (node.parallel && node.kind == MARGIN_HASH)
        return bit(MARGIN_NO_PARALLEL_HASH);
    if (node.parallel && node.kind == MARGIN_APPEND)
        return bit(MARGIN_NO_PARALLEL_APPEND);
    if (node.hashed)
        return bit(MARGIN_NO_HASH_AGGREGATE);
    const auto *found = std::find_if(by_kind.begin(), by_kind.end(),
                                     [&](const auto &entry) { return entry.first == node.kind; });
    return found == by_kind.end() ? 0 : found->second;
}

} // namespace

bool kind_joins(MarginNodeKind kind) {
    return kind == MARGIN_NESTED_LOOP || kind == MARGIN_MERGE_JOIN || kind == MARGIN_HASH_JOIN;
}

bool Node::is_join() const {
    return kind_joins(kind);
}

bool Node::reads_table() const {
    return kind == MARGIN_SEQ_SCAN || kind == MARGIN_INDEX_SCAN || kind == MARGIN_INDEX_ONLY_SCAN ||
           kind == MARGIN_BITMAP_HEAP_SCAN || kind == MARGIN_TID_SCAN;
}

bool Node::blocks() const {
    return kind_blocks(kind);
}

bool Node::aggregates() const {
    return kind == MARGIN_PLAIN_AGGREGATE || kind == MARGIN_SORTED_AGGREGATE ||
           kind == MARGIN_HASH_AGGREGATE || kind == MARGIN_WINDOW || kind == MARGIN_SET_OPERATION;
}

uint32_t shape_of(const MarginPlan &plan) {
    struct Below {
        uint64_t in_order = 0;
        std::set<uint64_t> members; // a set, so that like partitions count once
    };
    std::vector<Below> below(static_cast<size_t>(plan.node_count));
    // In a join a lookup may be repeated, and then its method matters.
    const bool joins = std::any_of(plan.nodes, plan.nodes + plan.node_count,
                                   [](const MarginNode &node) { return kind_joins(node.kind); });
    uint64_t hash = 0;
    for (int i = plan.node_count - 1; i >= 0; i--) {
        if (!joins && plan.nodes[i].lookup && plan.nodes[i].kind == MARGIN_BITMAP_INDEX_SCAN &&
            plan.nodes[i - 1].kind == MARGIN_BITMAP_HEAP_SCAN)
            continue;
        const MarginNode node = joins ? plan.nodes[i] : as_plain_lookup(plan, i);
        const Below &own = below[static_cast<size_t>(i)];
        const uint64_t flags = (node.parallel ? 1U : 0U) | (node.backward ? 2U : 0U) |
                               (node.first_match ? 4U : 0U) | uint64_t{node.link} << 3U;
        hash = mix(mix(node.kind, flags << 8U | uint64_t{node.index} << 32U), node.relation);
        hash =
            std::accumulate(own.members.begin(), own.members.end(), mix(hash, own.in_order), mix);
        if (node.parent < 0)
            continue;
        Below &parent = below[static_cast<size_t>(node.parent)];
        if (node.link == MARGIN_MEMBER)
            parent.members.insert(hash);
        else
            parent.in_order = mix(parent.in_order, hash);
    }
    return plan.drops_jit ? without_jit(shorten(hash)) : shorten(hash);
}

uint32_t without_jit(uint32_t shape) {
    return shorten(mix(shape, MARGIN_NO_JIT));
}

Plan::Plan(const MarginPlan &source)
    : cost_(source.cost), shape_(shape_of(source)), drops_jit_(source.drops_jit) {
    nodes_.reserve(static_cast<size_t>(source.node_count));
    for (int i = 0; i < source.node_count; i++) {
        const MarginNode &node = source.nodes[i];
        const MarginRelations own_bit = node.own_bit != 0 ? node.own_bit : node.relation;
        nodes_.push_back({node,
                          node.index_name != nullptr ? node.index_name : "",
                          {},
                          {},
                          node.relation,
                          own_bit});
        nodes_.back().own_bit = own_bit;
        nodes_.back().index_name = nullptr; // the shim's memory may go before ours
        if (node.parent >= 0) {
            Node &parent = nodes_[static_cast<size_t>(node.parent)];
            (node.link >= MARGIN_SUBPLAN_ONCE ? parent.subplans : parent.inputs).push_back(i);
        }
    }
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
        for (const int input : node->inputs) {
            node->below |= at(input).below;
            node->own_below |= at(input).own_below;
        }
    }
}

bool Plan::has(MarginNodeKind kind) const {
    return std::any_of(nodes_.begin(), nodes_.end(),
                       [kind](const Node &node) { return node.kind == kind; });
}

double Plan::workers() const {
    return std::max_element(
               nodes_.begin(), nodes_.end(),
               [](const Node &left, const Node &right) { return left.workers < right.workers; })
        ->workers;
}

std::vector<MarginRule> Plan::decisions_at(const Node &node, bool apart) const {
    const MarginRelations table = apart ? node.own_bit : node.relation;
    const MarginRelations Node::*below = apart ? &Node::own_below : &Node::below;
    std::vector<MarginRule> rules;
    const auto add = [&rules](MarginRuleKind kind, MarginRelations relations, uint64_t target) {
        if (relations != 0)
            rules.push_back({relations, target, kind});
    };
    if (node.index != 0)
        add(MARGIN_FORBID_INDEX, table, node.index);
    if (node.kind == MARGIN_SEQ_SCAN)
        add(MARGIN_FORBID_SEQ_SCAN, table, 0);
    if ((node.kind == MARGIN_INDEX_SCAN || node.kind == MARGIN_INDEX_ONLY_SCAN) && !node.lookup)
        add(MARGIN_FORBID_INDEX_SCAN, table, 0);
    if (node.kind == MARGIN_BITMAP_HEAP_SCAN)
        add(MARGIN_FORBID_BITMAP_SCAN, table, 0);
    if (!node.is_join())
        return rules;
    add(method_rule(node.kind), node.*below, 0);
    add(MARGIN_FORBID_OUTER_SIDE, node.*below, outer(node).*below);
    if (node.below != root().below) // every plan has the last join
        add(MARGIN_FORBID_JOIN, node.*below, 0);
    return rules;
}

std::vector<MarginRule> Plan::decisions() const {
    std::vector<MarginRule> rules;
    for (const Node &node : nodes_)
        add_new(rules, decisions_at(node, false));
    return rules;
}

std::vector<MarginRule> Plan::decisions_of_twins() const {
    std::vector<MarginRule> rules;
    for (const Node &node : nodes_) {
        const auto is_twin = [&node](const Node &other) {
            return other.relation == node.relation && other.own_bit != node.own_bit;
        };
        if (node.own_bit != node.relation && std::any_of(nodes_.begin(), nodes_.end(), is_twin))
            add_new(rules, decisions_at(node, true));
    }
    return rules;
}

uint32_t Plan::families() const {
    uint32_t families = 0;
    for (const Node &node : nodes_)
        families |= families_of(node);
    return families;
}

bool same_rule(const MarginRule &left, const MarginRule &right) {
    return left.kind == right.kind && left.relations == right.relations &&
           left.target == right.target;
}

double limit_fraction(const Node &limit, const Node &input) {
    return std::min(1.0, (limit.limit_offset + limit.rows) / std::max(1.0, input.rows));
}

double rows_read_whole(const Plan &plan) {
    const Node *node = &plan.root();
    bool is_drained = false;
    for (; !node->inputs.empty() && !node->reads_table(); node = &plan.outer(*node))
        is_drained = node->blocks() || (is_drained && node->kind != MARGIN_LIMIT);
    return is_drained && node->kind == MARGIN_SEQ_SCAN ? node->table_rows : 0;
}

double ring_pages(const Plan &plan, double shared_pages) {
    double pages = 0;
    for (const Node &node : plan.nodes())
        if (node.kind == MARGIN_SEQ_SCAN && node.table_pages > shared_pages / 4)
            pages += node.table_pages;
    return pages;
}

extern "C" uint32_t margin_node_families(const MarginNode *node) {
    return families_of(*node);
}

extern "C" void margin_mark_exhausted(MarginNode *nodes, int node_count, bool finished) {
    for (int i = 0; i < node_count; i++)
        nodes[i].exhausted = nodes[i].parent < 0
                                 ? finished
                                 : is_exhausted(nodes[i], nodes[nodes[i].parent], finished);
}

} // namespace margin
