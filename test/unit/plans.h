// Builds the plans that the shim would describe.
#pragma once

#include "core/plan/plan.h"

#include <random>
#include <vector>

namespace margin::test {

struct Table {
    MarginRelations relation;
    double rows;
    double pages;
};

inline constexpr Table kOrders{1, 1'000'000, 10'000};
inline constexpr Table kCustomers{2, 100'000, 1'000};
inline constexpr Table kItems{4, 5'000'000, 50'000};
inline const std::vector<const char *> kAliases{"orders", "customers", "items", "d", "e", "f"};

// A node and everything under it, in preorder. Each modifier returns a copy with another root.
struct Tree {
    std::vector<MarginNode> nodes;

    [[nodiscard]] Tree rows(double count) const { return with(&MarginNode::rows, count); }
    [[nodiscard]] Tree with(double MarginNode::*field, double value) const;
    [[nodiscard]] Tree with(bool MarginNode::*flag) const;
    [[nodiscard]] Tree with(MarginLink link, const Tree &child) const;

    [[nodiscard]] MarginPlan view(double cost = 100) const;
    [[nodiscard]] Plan plan() const { return Plan(view()); }
};

uint32_t index_id(const char *name);

Tree seq_scan(const Table &table);
Tree index_scan(const Table &table, const char *index, double rows = 1);
Tree index_only_scan(const Table &table, const char *index, double rows = 1);
Tree bitmap_scan(const Table &table, const char *index, double rows);

// These return as many rows as their first input, until told otherwise.
Tree over(MarginNodeKind kind, const Tree &input);
Tree sort(const Tree &input);
Tree nested_loop(const Tree &outer, const Tree &inner);
Tree merge_join(const Tree &outer, const Tree &inner);
Tree hash_join(const Tree &outer, const Tree &inner); // adds the Hash node

Tree append(const std::vector<Tree> &members);
// count: 0 for a parameter and -1 for none, as in MarginNode.
Tree limit(double count, const Tree &input, double offset = 0);

// The standard's distributions differ between libraries, and a seed must mean one thing.
class Random {
public:
    explicit Random(unsigned seed) : engine_(seed) {}

    size_t below(size_t count) { return engine_() % count; }
    double between(double low, double high);
    // Each order of magnitude is as likely as the next.
    double magnitude(double low, double high);
    Tree join_tree();

private:
    Tree scan(const Table &table);

    std::mt19937 engine_;
};

} // namespace margin::test
