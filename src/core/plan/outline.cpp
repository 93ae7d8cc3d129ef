#include "core/plan/outline.h"

#include "core/plan/hash.h"

#include "border/plan.h"

#include <algorithm>
#include <iterator>

namespace margin {
namespace {

// Of MarginOutline::decisions. The last word holds the families, and this bit above them.
constexpr size_t kRuleWords = 2;
constexpr uint64_t kTellsApart = uint64_t{1} << 32U;

uint64_t rule_hash(const MarginRule &rule) {
    return mix(mix(mix(0, rule.kind), rule.relations), rule.target);
}

size_t word_of(uint64_t hash) {
    return (hash >> 12U) % kRuleWords;
}

// Calls visit(word, bit) for each of a decision's bits in MarginOutline::fine.
template <typename Visit> void fine_bits(uint64_t hash, const Visit &visit) {
    constexpr int kBits = 5;
    hash = mix(hash, 1);
    for (int i = 0; i < kBits; i++, hash >>= 12U)
        visit((hash >> 6U) % MARGIN_FINE_WORDS, uint64_t{1} << (hash & 63U));
}

bool has_fine_filter(const MarginOutline &outline) {
    return std::any_of(std::begin(outline.fine), std::end(outline.fine),
                       [](uint64_t word) { return word != 0; });
}

bool tells_apart(const MarginOutline &outline) {
    return (outline.decisions[kRuleWords] & kTellsApart) != 0;
}

MarginRule presence_of(MarginRelations own_bits) {
    return {own_bits, 0, MARGIN_RULE_KINDS};
}

void add(MarginOutline &outline, const std::vector<MarginRule> &decisions) {
    for (const MarginRule &decision : decisions) {
        const uint64_t hash = rule_hash(decision);
        outline.decisions[word_of(hash)] |= bloom_bits(hash);
        fine_bits(hash, [&](size_t word, uint64_t bit) { outline.fine[word] |= bit; });
    }
}

} // namespace

MarginOutline outline_of(const Plan &plan) {
    const auto &nodes = plan.nodes();
    const bool apart = std::any_of(nodes.begin(), nodes.end(),
                                   [](const Node &node) { return node.own_bit != node.relation; });
    const uint32_t families = plan.families() | (plan.drops_jit() ? bit(MARGIN_NO_JIT) : 0);
    MarginOutline outline{{0, 0, families | (apart ? kTellsApart : 0)},
                          plan.shape(),
                          static_cast<float>(plan.cost()),
                          {}};
    for (const Node &node : nodes) {
        add(outline, plan.decisions_at(node, false));
        if (node.own_below == node.below || !(node.is_join() || node.own_bit != 0))
            continue;
        add(outline, plan.decisions_at(node, true));
        add(outline, {presence_of(node.own_below)});
    }
    return outline;
}

bool is_finer(const MarginOutline &made, const MarginOutline &outline) {
    return made.shape == outline.shape && tells_apart(made) && !tells_apart(outline);
}

extern "C" bool margin_outline_knows(const MarginOutline *outline, MarginRelations own_bits) {
    return tells_apart(*outline) && margin_outline_has(outline, presence_of(own_bits));
}

extern "C" bool margin_is_outline_of(const MarginOutline *outline, const MarginOutline *made) {
    return outline->shape == made->shape &&
           (!tells_apart(*outline) || !tells_apart(*made) ||
            std::equal(std::begin(made->fine), std::end(made->fine), std::begin(outline->fine),
                       [](uint64_t part, uint64_t whole) { return (part & ~whole) == 0; }));
}

extern "C" bool margin_outline_has(const MarginOutline *outline, MarginRule decision) {
    const uint64_t hash = rule_hash(decision);
    bool is_in_fine = true;
    fine_bits(hash,
              [&](size_t word, uint64_t bit) { is_in_fine &= (outline->fine[word] & bit) != 0; });
    return (outline->decisions[word_of(hash)] & bloom_bits(hash)) == bloom_bits(hash) &&
           (is_in_fine || !has_fine_filter(*outline));
}

// The bit for JIT is set where a plan does without; the others, where it has such a node. A bitmap
// scan of a whole index is made from an index-only path.
extern "C" uint32_t margin_outline_lacks(const MarginOutline *outline) {
    const uint32_t lacks =
        static_cast<uint32_t>(outline->decisions[kRuleWords]) ^ (bit(MARGIN_NO_JIT) - 1);
    return (lacks & bit(MARGIN_NO_INDEX_SCAN)) != 0 ? lacks & ~bit(MARGIN_NO_INDEX_ONLY_SCAN)
                                                    : lacks;
}

// A join may stray only because something beneath it has, and that comes later in the nodes.
int first_stray(const Plan &plan, const MarginOutline &outline) {
    const auto is_missing = [&](const MarginRule &rule) {
        return !margin_outline_has(&outline, rule);
    };
    int join = -1;
    for (int i = 0; i < static_cast<int>(plan.nodes().size()); i++) {
        const Node &node = plan.at(i);
        const auto decisions =
            plan.decisions_at(node, margin_outline_knows(&outline, node.own_below));
        if (std::none_of(decisions.begin(), decisions.end(), is_missing))
            continue;
        if (!node.is_join())
            return i;
        join = i;
    }
    return join;
}

MarginOutline united(MarginOutline one, const MarginOutline &other) {
    const bool is_fine = has_fine_filter(one) && has_fine_filter(other);
    const bool apart = tells_apart(one) && tells_apart(other);
    for (size_t i = 0; i <= kRuleWords; i++)
        one.decisions[i] |= other.decisions[i];
    one.decisions[kRuleWords] &= apart ? ~uint64_t{0} : ~kTellsApart;
    for (size_t i = 0; i < MARGIN_FINE_WORDS; i++)
        one.fine[i] = is_fine ? one.fine[i] | other.fine[i] : 0;
    return one;
}

bool covers(const MarginOutline &outline, const MarginOutline &made) {
    const MarginOutline both = united(outline, made);
    return std::equal(std::begin(both.decisions), std::end(both.decisions),
                      std::begin(outline.decisions)) &&
           std::equal(std::begin(both.fine), std::end(both.fine), std::begin(outline.fine));
}

} // namespace margin
