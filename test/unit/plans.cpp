#include "plans.h"

#include "core/plan/hash.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

namespace margin::test {
namespace {

Tree leaf(MarginNodeKind kind, double rows) {
    MarginNode node{};
    node.kind = kind;
    node.parent = -1;
    node.rows = rows;
    node.width = 40;
    return {{node}};
}

Tree scan_of(MarginNodeKind kind, const Table &table, double rows, const char *index = nullptr) {
    Tree tree = leaf(kind, rows);
    MarginNode &node = tree.nodes[0];
    node.relation = table.relation;
    node.table_rows = table.rows;
    node.table_pages = table.pages;
    if (index != nullptr) {
        node.index = index_id(index);
        node.index_name = index;
        node.index_pages = table.pages / 4;
        node.index_height = 2;
        node.index_selectivity = rows / table.rows;
    }
    return tree;
}

} // namespace

Tree Tree::with(double MarginNode::*field, double value) const {
    Tree copy = *this;
    copy.nodes[0].*field = value;
    return copy;
}

Tree Tree::with(bool MarginNode::*flag) const {
    Tree copy = *this;
    copy.nodes[0].*flag = true;
    return copy;
}

Tree Tree::with(MarginLink link, const Tree &child) const {
    Tree copy = *this;
    for (MarginNode node : child.nodes) {
        if (node.parent < 0)
            node.link = link;
        node.parent = node.parent < 0 ? 0 : node.parent + static_cast<int>(nodes.size());
        copy.nodes.push_back(node);
    }
    return copy;
}

MarginPlan Tree::view(double cost) const {
    return {nodes.data(), static_cast<int>(nodes.size()), cost, false};
}

uint32_t index_id(const char *name) {
    uint64_t hash = 0;
    for (const char letter : std::string_view(name))
        hash = mix(hash, static_cast<unsigned char>(letter));
    return shorten(hash);
}

Tree seq_scan(const Table &table) {
    return scan_of(MARGIN_SEQ_SCAN, table, table.rows);
}

Tree index_scan(const Table &table, const char *index, double rows) {
    return scan_of(MARGIN_INDEX_SCAN, table, rows, index);
}

Tree index_only_scan(const Table &table, const char *index, double rows) {
    return scan_of(MARGIN_INDEX_ONLY_SCAN, table, rows, index);
}

Tree bitmap_scan(const Table &table, const char *index, double rows) {
    return scan_of(MARGIN_BITMAP_HEAP_SCAN, table, rows)
        .with(MARGIN_OUTER, scan_of(MARGIN_BITMAP_INDEX_SCAN, table, rows, index));
}

Tree over(MarginNodeKind kind, const Tree &input) {
    return leaf(kind, input.nodes[0].rows).with(MARGIN_OUTER, input);
}

Tree sort(const Tree &input) {
    return over(MARGIN_SORT, input);
}

Tree nested_loop(const Tree &outer, const Tree &inner) {
    return over(MARGIN_NESTED_LOOP, outer).with(MARGIN_INNER, inner);
}

Tree merge_join(const Tree &outer, const Tree &inner) {
    return over(MARGIN_MERGE_JOIN, outer).with(MARGIN_INNER, inner);
}

Tree hash_join(const Tree &outer, const Tree &inner) {
    return over(MARGIN_HASH_JOIN, outer).with(MARGIN_INNER, over(MARGIN_HASH, inner));
}

Tree append(const std::vector<Tree> &members) {
    Tree tree = leaf(MARGIN_APPEND, 0);
    for (const Tree &member : members)
        tree = tree.with(MARGIN_MEMBER, member).rows(tree.nodes[0].rows + member.nodes[0].rows);
    return tree;
}

Tree limit(double count, const Tree &input, double offset) {
    const double left = std::max(1.0, input.nodes[0].rows - offset);
    const double wanted = count == 0 ? left / 10 : count; // the planner's guess for a parameter
    return over(MARGIN_LIMIT, input)
        .rows(count < 0 ? left : std::min(wanted, left))
        .with(&MarginNode::limit_count, count)
        .with(&MarginNode::limit_offset, offset);
}

double Random::between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_()) / std::mt19937::max();
}

double Random::magnitude(double low, double high) {
    return low * std::pow(high / low, between(0, 1));
}

Tree Random::scan(const Table &table) {
    const double rows = std::floor(magnitude(1, table.rows));
    switch (below(4)) {
    case 0:
        return seq_scan(table).rows(rows);
    case 1:
        return index_scan(table, "plain", rows).with(&MarginNode::correlation, between(-1, 1));
    case 2:
        return index_only_scan(table, "cover", rows).with(&MarginNode::all_visible, between(0, 1));
    default:
        return bitmap_scan(table, "plain", rows);
    }
}

Tree Random::join_tree() {
    Tree tree = scan(kOrders);
    for (const Table &table : {kCustomers, kItems}) {
        const auto join = std::array{nested_loop, merge_join, hash_join}[below(3)];
        const Tree other = scan(table);
        tree = below(2) == 0 ? join(tree, other) : join(other, tree);
        tree = tree.rows(std::floor(magnitude(1, 1e7)));
        tree.nodes[0].first_match = below(2) == 0;
        if (below(3) == 0)
            tree = over(std::array{MARGIN_SORT, MARGIN_MATERIALIZE, MARGIN_UNIQUE}[below(3)], tree);
    }
    return tree;
}

} // namespace margin::test
