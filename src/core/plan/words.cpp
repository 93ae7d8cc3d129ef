#include "core/plan/words.h"

#include <algorithm>
#include <array>
#include <map>
#include <sstream>
#include <string_view>
#include <utility>

namespace margin {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kMostPhrases = 3;
constexpr std::string_view kCustomHint = "Set(plan_cache_mode force_custom_plan)";

std::string joined(const Words &words, const std::string &separator) {
    std::string text;
    for (const std::string &word : words)
        text += (text.empty() ? "" : separator) + word;
    return text;
}

void add_once(Words &words, const std::string &word) {
    if (!word.empty() && std::find(words.begin(), words.end(), word) == words.end())
        words.push_back(word);
}

Words names(MarginRelations relations, const Aliases &aliases) {
    Words words;
    for (size_t i = 0; i < aliases.size(); i++)
        if ((relations >> i & 1U) != 0)
            words.push_back(aliases[i]);
    return words;
}

// How one relation is read. Of unlike partitions, the first with an index gives the method.
struct Access {
    MarginNodeKind kind = MARGIN_OTHER_NODE;
    Words indexes;
    bool mixed = false;
};

bool has_scan_like(const Plan &plan, const Node &scan) {
    return std::any_of(plan.nodes().begin(), plan.nodes().end(), [&](const Node &node) {
        return node.kind == scan.kind && node.relation == scan.relation &&
               node.index == scan.index && scan.kind != MARGIN_BITMAP_HEAP_SCAN;
    });
}

// With `unlike`, only the scans that the other plan does not have.
std::map<MarginRelations, Access> accesses(const Plan &plan, const Plan *unlike = nullptr) {
    std::map<MarginRelations, Access> by_relation;
    for (const Node &node : plan.nodes()) {
        if (node.relation == 0 || (!node.reads_table() && node.index == 0) ||
            (unlike != nullptr && has_scan_like(*unlike, node)))
            continue;
        Access &access = by_relation[node.relation];
        access.mixed |=
            node.reads_table() && access.kind != MARGIN_OTHER_NODE && node.kind != access.kind;
        if (access.kind == MARGIN_OTHER_NODE || access.kind == MARGIN_SEQ_SCAN)
            access.kind = node.kind;
        add_once(access.indexes, node.index_label);
    }
    return by_relation;
}

std::string access_words(const Access &access) {
    const std::string indexes = joined(access.indexes, " and ");
    if (access.mixed)
        return "mixed scans with " + indexes;
    switch (access.kind) {
    case MARGIN_INDEX_SCAN:
        return "index " + indexes;
    case MARGIN_INDEX_ONLY_SCAN:
        return "index-only scan of " + indexes;
    case MARGIN_BITMAP_HEAP_SCAN:
        return "bitmap scan of " + indexes;
    case MARGIN_TID_SCAN:
        return "TID scan";
    default:
        return "sequential scan";
    }
}

// Where a table is read in several places, as by a write and its subquery.
const Access &changed_part(const Access &all, const std::map<MarginRelations, Access> &changed,
                           MarginRelations relation) {
    const auto found = changed.find(relation);
    return found != changed.end() && !found->second.indexes.empty() ? found->second : all;
}

void scan_phrases(const Plan &rival, const Plan &planners, const Aliases &aliases, Words &out) {
    const auto before = accesses(planners);
    const auto gone = accesses(planners, &rival);
    const auto come = accesses(rival, &planners);
    for (const auto &[relation, all_now] : accesses(rival)) {
        const auto found = before.find(relation);
        if (found == before.end() || access_words(found->second) == access_words(all_now))
            continue;
        const Access &was = changed_part(found->second, gone, relation);
        const Access &now = changed_part(all_now, come, relation);
        const std::string table = joined(names(relation, aliases), ", ");
        if (now.indexes.empty())
            out.push_back(access_words(now) + " of " + table + " instead of " + access_words(was));
        else if (was.indexes.empty())
            out.push_back(access_words(now) + " instead of " + access_words(was) + " of " + table);
        else if (was.kind == now.kind && !was.mixed)
            out.push_back(access_words(now) + " instead of " + joined(was.indexes, " and "));
        else
            out.push_back(access_words(now) + " instead of " + access_words(was));
    }
}

// Such as "((a b) c)", with the outer side first.
std::string join_order(const Plan &plan, const Node &node, const Aliases &aliases) {
    if (node.is_join())
        return "(" + join_order(plan, plan.outer(node), aliases) + " " +
               join_order(plan, plan.inner(node), aliases) + ")";
    if (node.inputs.size() == 1 && !node.reads_table())
        return join_order(plan, plan.outer(node), aliases);
    return joined(names(node.below, aliases), "+");
}

// The topmost join of each query level.
Words join_orders(const Plan &plan, const Aliases &aliases) {
    Words orders;
    MarginRelations seen = 0;
    for (const Node &node : plan.nodes()) {
        if (node.is_join() && (node.below & ~seen) != 0) {
            orders.push_back(join_order(plan, node, aliases));
            seen |= node.below;
        }
    }
    return orders;
}

const char *method_words(MarginNodeKind join) {
    if (join == MARGIN_NESTED_LOOP)
        return "nested loop";
    return join == MARGIN_MERGE_JOIN ? "merge join" : "hash join";
}

void join_phrases(const Plan &rival, const Plan &planners, const Aliases &aliases, Words &out) {
    const std::string order = joined(join_orders(rival, aliases), ", ");
    const std::string old_order = joined(join_orders(planners, aliases), ", ");
    if (order != old_order && !order.empty() && !old_order.empty())
        out.push_back("join order " + order + " instead of " + old_order);
    for (const Node &now : rival.nodes()) {
        if (!now.is_join())
            continue;
        const auto was =
            std::find_if(planners.nodes().begin(), planners.nodes().end(), [&](const Node &node) {
                return node.is_join() && node.below == now.below;
            });
        if (was != planners.nodes().end() && was->kind != now.kind)
            add_once(out, std::string(method_words(now.kind)) + " instead of " +
                              method_words(was->kind) + " for " +
                              joined(names(now.below, aliases), ", "));
    }
}

void other_phrases(const Plan &rival, const Plan &planners, Words &out) {
    static constexpr std::array<std::pair<MarginNodeKind, const char *>, 8> kinds{{
        {MARGIN_SORT, "sort"},
        {MARGIN_INCREMENTAL_SORT, "incremental sort"},
        {MARGIN_HASH_AGGREGATE, "hash aggregate"},
        {MARGIN_MATERIALIZE, "materialize"},
        {MARGIN_MEMOIZE, "memoize"},
        {MARGIN_GATHER, "gather"},
        {MARGIN_GATHER_MERGE, "gather merge"},
        {MARGIN_MERGE_APPEND, "merge append"},
    }};
    for (const auto &[kind, name] : kinds)
        if (rival.has(kind) != planners.has(kind))
            out.push_back((rival.has(kind) ? "with " : "no ") + std::string(name));
}

// pg_hint_plan reads a name as SQL does. "*/" would end the comment, and has no escape there.
std::string hint_name(const std::string &name) {
    if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos)
        return name;
    std::string quoted = "\"";
    for (const char c : name) {
        if (c == '"')
            quoted += '"';
        quoted += c;
    }
    return quoted + '"';
}

Words hint_names(Words words) {
    std::transform(words.begin(), words.end(), words.begin(), hint_name);
    return words;
}

const char *hint_keyword(MarginNodeKind kind) {
    static const std::map<MarginNodeKind, const char *> keywords{
        {MARGIN_SEQ_SCAN, "SeqScan"},
        {MARGIN_INDEX_SCAN, "IndexScan"},
        {MARGIN_INDEX_ONLY_SCAN, "IndexOnlyScan"},
        {MARGIN_BITMAP_HEAP_SCAN, "BitmapScan"},
        {MARGIN_TID_SCAN, "TidScan"},
        {MARGIN_NESTED_LOOP, "NestLoop"},
        {MARGIN_MERGE_JOIN, "MergeJoin"},
        {MARGIN_HASH_JOIN, "HashJoin"}};
    return keywords.at(kind);
}

// Its names and keywords, with a bracket as a word of its own.
Words hint_words(std::string text) {
    for (const std::string_view mark :
         {std::string_view("/*+"), std::string_view("*/"), kCustomHint})
        if (const size_t at = text.find(mark); at != std::string::npos)
            text.replace(at, mark.size(), " ");
    std::string spaced;
    for (const char c : text)
        spaced += c == '(' || c == ')' ? std::string{' ', c, ' '} : std::string{c};
    std::istringstream stream(spaced);
    Words words;
    for (std::string word; stream >> word;)
        words.push_back(word);
    return words;
}

} // namespace

bool same_hint(const std::string &one, const std::string &other) {
    return !hint_words(one).empty() && hint_words(one) == hint_words(other);
}

std::string difference(const Plan &rival, const Plan &planners, const Aliases &aliases,
                       bool is_custom) {
    if (!is_custom && rival.shape() == without_jit(planners.shape()))
        return "the same plan without JIT";
    Words phrases;
    scan_phrases(rival, planners, aliases, phrases);
    join_phrases(rival, planners, aliases, phrases);
    other_phrases(rival, planners, phrases);
    if (phrases.empty())
        phrases.emplace_back("the same scans and joins, arranged differently");
    if (phrases.size() > kMostPhrases + 1) {
        const size_t more = phrases.size() - kMostPhrases;
        phrases.resize(kMostPhrases);
        phrases.push_back(std::to_string(more) + " more changes");
    }
    if (rival.drops_jit())
        phrases.emplace_back("no JIT");
    if (is_custom)
        phrases.emplace_back("custom plan instead of generic");
    return joined(phrases, "; ");
}

std::string place(const Node &node, const Aliases &aliases) {
    return (node.is_join() ? "the join of " : "the scan of ") +
           joined(names(node.below, aliases), ", ");
}

std::string hint(const Plan &plan, const Aliases &aliases, bool is_custom) {
    const Aliases quoted = hint_names(aliases);
    Words hints;
    const Words orders = join_orders(plan, quoted);
    if (!orders.empty()) // pg_hint_plan takes one Leading hint
        hints.push_back("Leading(" + orders.front() + ")");
    for (const Node &node : plan.nodes())
        if (node.is_join() && node.below != 0)
            add_once(hints, std::string(hint_keyword(node.kind)) + "(" +
                                joined(names(node.below, quoted), " ") + ")");
    for (const auto &[relation, access] : accesses(plan)) {
        Words arguments = names(relation, quoted);
        for (const std::string &index : access.indexes)
            arguments.push_back(hint_name(index));
        hints.push_back(std::string(hint_keyword(access.kind)) + "(" + joined(arguments, " ") +
                        ")");
    }
    if (plan.drops_jit())
        hints.emplace_back("Set(jit off)");
    if (is_custom)
        hints.emplace_back(kCustomHint);
    const std::string text = joined(hints, " ");
    const bool breaks_comment =
        text.find("*/") != std::string::npos || text.find("/*") != std::string::npos;
    return text.empty() || breaks_comment ? "" : "/*+ " + text + " */";
}

} // namespace margin
