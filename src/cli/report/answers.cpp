#include "cli/report/answers.h"

#include "cli/base/text.h"

#include <algorithm>
#include <fmt/core.h>

namespace margin::cli {
namespace {

constexpr size_t stakes_named = 3;
// Less is no reason to look at a statement.
constexpr double noticeable_ms = 10;
constexpr double far_slower = 5;

// The latest change of its plan, if that made it far slower and something can be done about it.
const Event *harmful_flip(const Entry &entry) {
    const auto latest = std::find_if(entry.events.begin(), entry.events.end(), [](const Event &e) {
        return e.name == "flipped" || e.name == "cured";
    });
    const bool is_harmful = latest != entry.events.end() && !entry.changed &&
                            !entry.steps.at(0).command.empty() &&
                            latest->after_ms > far_slower * latest->before_ms + noticeable_ms;
    return is_harmful ? &*latest : nullptr;
}

std::string trouble_of(const Entry &entry) {
    if (entry.needs_attention)
        return entry.variants.at(0).standing == Standing::lapsed
                   ? "Its pin has lapsed"
                   : "Its pin loses more than it saves";
    if (const Event *flip = harmful_flip(entry))
        return fmt::format("Its plan flipped, from {} to {}", duration_text(flip->before_ms),
                           duration_text(flip->after_ms));
    return {};
}

std::string bytes_text(double bytes) {
    constexpr double mega = 1024 * 1024;
    return bytes >= 1024 * mega ? fmt::format("{:.1f} GB", bytes / 1024 / mega)
                                : fmt::format("{:.1f} MB", bytes / mega);
}

} // namespace

Savings &operator+=(Savings &total, const Savings &part) {
    for (const auto field : {&Savings::saved_ms, &Savings::estimated_ms, &Savings::lost_ms,
                             &Savings::spent_ms, &Savings::worker_ms})
        total.*field += part.*field;
    total.is_lower_bound |= part.is_lower_bound;
    return total;
}

std::string savings_words(const Savings &savings) {
    const std::string estimated =
        savings.estimated_ms > 0
            ? fmt::format(" ({} of it estimated)", duration_text(savings.estimated_ms))
            : "";
    return fmt::format("{}{} net: {} saved{}, {} lost, {} spent on learning",
                       savings.is_lower_bound ? "at least " : "", duration_text(savings.net_ms()),
                       duration_text(savings.saved_ms), estimated, duration_text(savings.lost_ms),
                       duration_text(savings.spent_ms));
}

std::string cure_words(const Cure &cure) {
    std::string text = cure.cause + (cure.relation.empty() ? "" : " on " + cure.relation);
    text += fmt::format(": should save {} in {}", duration_text(cure.saving_ms),
                        count_text(static_cast<size_t>(cure.statements), "statement"));
    if (cure.index_bytes)
        text += fmt::format("; at most {}", bytes_text(*cure.index_bytes));
    if (cure.writes_per_second)
        text += fmt::format(", and its table has {:.1f} writes a second", *cure.writes_per_second);
    return text;
}

std::vector<Concern> concerns_of(const std::vector<Entry> &entries) {
    std::vector<Concern> troubles;
    std::vector<Concern> stakes;
    for (const Entry &entry : entries) {
        if (const std::string trouble = trouble_of(entry); !trouble.empty())
            troubles.push_back({entry.subject.queryid, trouble, entry.steps.at(0)});
        else if (entry.still_at_stake_ms >= noticeable_ms && stakes.size() < stakes_named)
            stakes.push_back({entry.subject.queryid,
                              duration_text(entry.still_at_stake_ms) + " is still at stake",
                              entry.steps.at(0)});
    }
    troubles.insert(troubles.end(), stakes.begin(), stakes.end());
    return troubles;
}

} // namespace margin::cli
