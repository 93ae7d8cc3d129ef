// An index can filter a scan's rows, give them in order, or let a join probe for them.
#include "core/plan/index_design.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

namespace margin {
namespace {

constexpr double kRowsPerDescent = 3;
// One design is taken over a more natural one only if it needs this many times less.
constexpr double kBetter = 2;
constexpr int kMostIncluded = 4;

using Terms = std::vector<MarginTerm>;

// A design, and the terms that its index would settle.
struct Draft : Design {
    Terms served;

    [[nodiscard]] bool has_key(int column) const {
        return std::any_of(index.keys, index.keys + index.key_count,
                           [column](const MarginKey &key) { return key.column == column; });
    }
    void add_key(const MarginKey &key) {
        if (!has_key(key.column) && index.key_count < MARGIN_MAX_KEYS)
            index.keys[index.key_count++] = key;
    }
};

template <typename Test> Terms terms_where(const MarginDemand &demand, Test test) {
    Terms terms;
    std::copy_if(demand.terms, demand.terms + demand.term_count, std::back_inserter(terms), test);
    return terms;
}

Terms own_terms(const MarginDemand &demand) {
    return terms_where(demand, [](const auto &term) { return term.place != MARGIN_IN_JOIN; });
}

bool has_term(const Terms &terms, int column, MarginTermKind kind) {
    return std::any_of(terms.begin(), terms.end(), [&](const MarginTerm &term) {
        return term.column == column && term.kind == kind;
    });
}

// ---- Columns ----

// Join columns come last, so that the index also serves a plan that starts from this table.
Draft with_equalities(Terms terms) {
    Draft draft;
    std::stable_sort(terms.begin(), terms.end(), [](const auto &left, const auto &right) {
        return std::pair(left.join >= 0, left.share) < std::pair(right.join >= 0, right.share);
    });
    for (const MarginTerm &term : terms)
        if (term.kind == MARGIN_EQUALS)
            draft.add_key({term.column, false, false});
    draft.equal_keys = draft.index.key_count;
    return draft;
}

// A list finds its rows as an equality does, but no key after a range narrows the search.
void add_lists_and_range(Draft &draft, const Terms &terms) {
    for (const MarginTerm &term : terms)
        if (term.kind == MARGIN_ONE_OF)
            draft.add_key({term.column, false, false});
    draft.equal_keys = draft.index.key_count;
    for (const MarginTerm &term : terms)
        if (term.kind == MARGIN_IN_RANGE)
            draft.add_key({term.column, false, false});
}

// An index can be read backward, so its first ordered key is made ascending.
void add_order(Draft &draft, const MarginDemand &demand) {
    bool flip = false;
    for (int i = 0; i < demand.order_count; i++) {
        const MarginKey &key = demand.order[i];
        if (draft.index.key_count == draft.equal_keys)
            flip = key.descending;
        draft.add_key({key.column, key.descending != flip, key.nulls_first != flip});
    }
}

void add_predicate(Draft &draft, const Terms &terms) {
    MarginIndex &index = draft.index;
    for (const MarginTerm &term : terms) {
        const bool searched = term.kind != MARGIN_DIFFERS && term.kind != MARGIN_OTHER_TEST;
        if (searched && draft.has_key(term.column)) {
            draft.served.push_back(term);
        } else if (term.kind == MARGIN_FLAG && index.predicate_count < MARGIN_MAX_KEYS) {
            const auto same = [&term](const MarginTerm &other) {
                return other.column == term.column && other.form == term.form;
            };
            if (std::none_of(index.predicate, index.predicate + index.predicate_count, same))
                index.predicate[index.predicate_count++] = term;
            draft.served.push_back(term);
        }
    }
}

// A B-tree refuses a long entry, so a column of varying width could make a later write fail.
void add_included(Draft &draft, const MarginDemand &demand) {
    MarginIndex &index = draft.index;
    for (int i = 0; i < demand.column_count; i++) {
        const MarginColumn &column = demand.columns[i];
        if (draft.has_key(column.number))
            continue;
        if (!column.has_fixed_width || index.included_count == kMostIncluded) {
            index.included_count = 0;
            return;
        }
        index.included[index.included_count++] = column.number;
    }
}

// ---- Rows ----

double rows_visited(const Node &scan) {
    return scan.actual_rows + scan.removed_rows;
}

// A nested loop reads a stored copy of its inner side once for each outer row.
double rows_reread(const Plan &plan, const Node &scan) {
    const Node *node = &scan;
    while (node->parent >= 0 && node->link == MARGIN_MEMBER)
        node = &plan.at(node->parent);
    if (node->parent < 0 || node->link != MARGIN_OUTER)
        return 0;
    const Node &above = plan.at(node->parent);
    return above.kind == MARGIN_MATERIALIZE && above.loops > node->loops
               ? above.actual_rows * scan.actual_rows / std::max(1.0, node->actual_rows)
               : 0;
}

// The run counted the rows that met every term. Those that meet the served ones are at most so
// many more as the others can have removed, or else as many as the statistics guess.
double rows_served(const Node &scan, const Draft &draft, const Terms &terms) {
    double served_share = 1;
    double other_share = 1;
    for (const MarginTerm &term : terms) {
        if (has_term(draft.served, term.column, term.kind))
            served_share *= term.place == MARGIN_IN_FILTER ? term.share : 1;
        else
            other_share *= term.kind == MARGIN_DIFFERS ? term.share : 0;
    }
    const double guess = std::max(scan.actual_rows, rows_visited(scan) * served_share);
    return other_share > 0 ? std::min(guess, scan.actual_rows / other_share) : guess;
}

// The node at which the rows in this order stop being wanted, or null.
const Node *stopper_of(const Plan &plan, const MarginDemand &demand) {
    if (demand.order_count == 0)
        return nullptr;
    const Node *node = &plan.at(demand.order_node);
    if (node->kind == MARGIN_PLAIN_AGGREGATE)
        return node;
    while (node->kind != MARGIN_LIMIT) {
        if (node->parent < 0 || node->link >= MARGIN_SUBPLAN_ONCE || plan.at(node->parent).blocks())
            return nullptr;
        node = &plan.at(node->parent);
    }
    return node->limit_count < 0 ? nullptr : node;
}

// The share of a sort's or an aggregate's input that was wanted. A walk read no more than that.
double share_wanted(const Plan &plan, const Node &orderer, const Node &stopper) {
    if (!orderer.blocks())
        return 1;
    const double asked = std::max(1.0, stopper.limit_count + stopper.limit_offset);
    const double wanted = std::max(orderer.actual_rows, asked * std::max(1.0, stopper.loops));
    return std::min(1.0, wanted / std::max(1.0, plan.outer(orderer).actual_rows));
}

// ---- Designs ----

Draft filtering(const Plan &plan, const MarginDemand &demand) {
    const Node &scan = plan.at(demand.node);
    const Terms terms = own_terms(demand);
    Draft draft = with_equalities(terms);
    add_lists_and_range(draft, terms);
    add_predicate(draft, terms);
    double rows = rows_served(scan, draft, terms);
    // Without its order, a walk would have to read the matches that it never came to.
    if (!scan.exhausted && stopper_of(plan, demand) != nullptr &&
        !plan.at(demand.order_node).blocks())
        rows = std::max(rows, scan.rows * scan.loops);
    draft.effort = {rows + rows_reread(plan, scan), scan.loops};
    return draft;
}

std::optional<Draft> ordering(const Plan &plan, const MarginDemand &demand) {
    const Node &scan = plan.at(demand.node);
    const Terms terms = own_terms(demand);
    // What a join probes for shows nothing of what a walk of the table would meet.
    const auto probes = [&demand](const MarginTerm &term) { return term.join > demand.order_node; };
    if (demand.order_count == 0 || std::any_of(terms.begin(), terms.end(), probes))
        return std::nullopt;
    Draft draft = with_equalities(terms);
    add_order(draft, demand);
    add_predicate(draft, terms);
    const Node *stopper = stopper_of(plan, demand);
    draft.stops_early = stopper != nullptr && draft.index.key_count > draft.equal_keys;
    const double share =
        stopper != nullptr ? share_wanted(plan, plan.at(demand.order_node), *stopper) : 1;
    draft.effort = {rows_served(scan, draft, terms) * share + rows_reread(plan, scan), scan.loops};
    return draft;
}

// A run that was cut off may not have come to all the rows of a node.
double rows_in_full(const Node &node) {
    return node.exhausted ? node.actual_rows
                          : std::max(node.actual_rows, node.rows * std::max(1.0, node.loops));
}

std::optional<Draft> probing(const Plan &plan, const MarginDemand &demand) {
    const Terms joined =
        terms_where(demand, [](const auto &term) { return term.place == MARGIN_IN_JOIN; });
    if (joined.empty())
        return std::nullopt;
    const Node &scan = plan.at(demand.node);
    const Node &join = plan.at(joined.front().join);
    const bool is_inner = demand.node >= join.inputs.back();
    const Node &other = is_inner ? plan.outer(join) : plan.inner(join);
    const bool rescanned = is_inner && join.kind == MARGIN_NESTED_LOOP;
    const Terms terms(demand.terms, demand.terms + demand.term_count);
    Draft draft = with_equalities(terms);
    add_lists_and_range(draft, terms);
    add_predicate(draft, terms);
    const double unfiltered =
        rows_served(scan, draft, own_terms(demand)) / std::max(1.0, scan.actual_rows);
    const double matches = rescanned ? join.actual_rows : rows_in_full(join);
    draft.effort = {matches * std::max(1.0, unfiltered),
                    rescanned ? other.actual_rows : rows_in_full(other)};
    return draft;
}

// ---- Indexes that exist ----

bool same_key(const MarginKey &left, const MarginKey &right, bool flip) {
    return left.column == right.column && (left.descending != flip) == right.descending &&
           (left.nulls_first != flip) == right.nulls_first;
}

bool has_ordered_keys(const MarginIndex &index, int from, const Draft &draft) {
    const MarginKey *wanted = draft.index.keys + draft.equal_keys;
    const int count = draft.index.key_count - draft.equal_keys;
    if (count == 0 || from + count > index.key_count)
        return count == 0;
    const bool flip = index.keys[from].descending != wanted->descending;
    return std::equal(wanted, wanted + count, index.keys + from, [&](auto &left, auto &right) {
        return draft.stops_early ? same_key(left, right, flip) : left.column == right.column;
    });
}

bool does_the_same(const MarginIndex &index, const Draft &draft) {
    Terms open(draft.index.predicate, draft.index.predicate + draft.index.predicate_count);
    for (const MarginTerm &term : draft.served)
        for (int i = 0; i < draft.equal_keys; i++)
            if (term.column == draft.index.keys[i].column)
                open.push_back(term);
    const Terms predicate(index.predicate, index.predicate + index.predicate_count);
    const auto is_wanted = [&open](int column) {
        return std::any_of(open.begin(), open.end(),
                           [column](const MarginTerm &term) { return term.column == column; });
    };
    int leading = 0;
    while (leading < index.key_count && is_wanted(index.keys[leading].column))
        leading++;
    const auto is_equal = [&open](const MarginKey &key) {
        return has_term(open, key.column, MARGIN_EQUALS);
    };
    if (index.unique && std::all_of(index.keys, index.keys + index.key_count, is_equal))
        return true;
    const auto is_settled = [&](const MarginTerm &term) {
        return has_term(predicate, term.column, term.kind) ||
               std::any_of(index.keys, index.keys + leading,
                           [&term](const MarginKey &key) { return key.column == term.column; });
    };
    return std::all_of(open.begin(), open.end(), is_settled) &&
           has_ordered_keys(index, leading, draft);
}

bool exists(const Draft &draft, const MarginDemand &demand) {
    return std::any_of(demand.indexes, demand.indexes + demand.index_count,
                       [&draft](const MarginIndex &index) { return does_the_same(index, draft); });
}

bool is_empty(const Draft &draft) {
    return draft.index.key_count + draft.index.predicate_count == 0;
}

} // namespace

double Effort::total() const {
    return rows + kRowsPerDescent * descents;
}

Effort &Effort::operator+=(const Effort &other) {
    rows += other.rows;
    descents += other.descents;
    return *this;
}

Effort effort_of(const Plan &plan, int scan) {
    const Node &node = plan.at(scan);
    return {rows_visited(node) + rows_reread(plan, node), node.loops};
}

std::optional<Design> design_index(const Plan &plan, const MarginDemand &demand) {
    Draft best = filtering(plan, demand);
    const std::optional<Draft> ordered = ordering(plan, demand);
    const std::optional<Draft> probed = probing(plan, demand);
    // A sort that is read to its end is a reason for more keys, and none for another index.
    if (ordered && ordered->effort.total() <= kBetter * best.effort.total() &&
        (ordered->stops_early || (!is_empty(best) && !exists(best, demand))))
        best = *ordered;
    if (probed && kBetter * probed->effort.total() < best.effort.total())
        best = *probed;
    if (is_empty(best))
        return std::nullopt;
    best.exists = exists(best, demand);
    if (best.index.key_count == 0)
        best.add_key({best.index.predicate[0].column, false, false});
    add_included(best, demand);
    return best;
}

bool same_index(const Design &left, const Design &right) {
    const MarginIndex &one = left.index;
    const MarginIndex &other = right.index;
    // Each partition orders its equal keys by its own statistics.
    return one.predicate_count == other.predicate_count &&
           std::is_permutation(one.keys, one.keys + one.key_count, other.keys,
                               other.keys + other.key_count,
                               [](auto &key, auto &twin) { return same_key(key, twin, false); });
}

} // namespace margin
