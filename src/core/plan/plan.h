// A plan as a tree, and the decisions that it embodies.
#pragma once

#include "border/plan.h"

#include <string>
#include <vector>

namespace margin {

struct Node : MarginNode {
    std::string index_label;
    std::vector<int> inputs; // outer, inner, or members
    std::vector<int> subplans;
    MarginRelations below = 0;     // the relations that it and its inputs read
    MarginRelations own_below = 0; // the same by their own bits

    [[nodiscard]] bool is_join() const;
    [[nodiscard]] bool reads_table() const;
    // It reads all of its input before it returns a row.
    [[nodiscard]] bool blocks() const;
    [[nodiscard]] bool aggregates() const;
};

class Plan {
public:
    explicit Plan(const MarginPlan &source);

    [[nodiscard]] const Node &at(int index) const { return nodes_[static_cast<size_t>(index)]; }
    [[nodiscard]] const Node &root() const { return nodes_.front(); }
    [[nodiscard]] const Node &outer(const Node &node) const { return at(node.inputs.front()); }
    [[nodiscard]] const Node &inner(const Node &node) const { return at(node.inputs.back()); }
    [[nodiscard]] const std::vector<Node> &nodes() const { return nodes_; }
    [[nodiscard]] double cost() const { return cost_; }
    [[nodiscard]] uint32_t shape() const { return shape_; }
    [[nodiscard]] bool drops_jit() const { return drops_jit_; }
    [[nodiscard]] bool has(MarginNodeKind kind) const;
    // The most parallel workers that it has at a time.
    [[nodiscard]] double workers() const;

    // Each decision as the rule that forbids it, once however many partitions repeat it.
    [[nodiscard]] std::vector<MarginRule> decisions() const;
    // Those of one node. With `apart`, tables go by their own bits and not by their aliases.
    [[nodiscard]] std::vector<MarginRule> decisions_at(const Node &node, bool apart) const;
    // Those of the scans that share their alias with another, by their own bits.
    [[nodiscard]] std::vector<MarginRule> decisions_of_twins() const;
    // The families that it uses, as a set of MarginFamily bits.
    [[nodiscard]] uint32_t families() const;

private:
    std::vector<Node> nodes_;
    double cost_;
    uint32_t shape_;
    bool drops_jit_;
};

bool kind_joins(MarginNodeKind kind);
uint32_t shape_of(const MarginPlan &plan);
// The shape of the same plan when it does without JIT.
uint32_t without_jit(uint32_t shape);
bool same_rule(const MarginRule &left, const MarginRule &right);

inline bool is_empty(const MarginRecipe &recipe) {
    return margin_forbids_nothing(&recipe);
}

inline bool enforces_outline(const MarginRecipe &recipe) {
    return (recipe.families >> MARGIN_NO_STRAYING & 1U) != 0;
}

inline bool rewrites(const MarginRecipe &recipe) {
    return (recipe.families & MARGIN_REWRITES) != 0;
}

constexpr uint32_t bit(MarginFamily family) {
    return 1U << static_cast<unsigned>(family);
}

// The share of its input that a Limit node is expected to read.
double limit_fraction(const Node &limit, const Node &input);

// Those of the table that drives it, if it must read them all before it returns one.
double rows_read_whole(const Plan &plan);

// The pages that it reads through a small ring, which pushes nothing out of shared_buffers.
double ring_pages(const Plan &plan, double shared_pages);

} // namespace margin
