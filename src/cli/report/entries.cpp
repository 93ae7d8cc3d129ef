#include "cli/report/entries.h"

#include "cli/report/answers.h"
#include "cli/report/next_steps.h"
#include "cli/report/standing.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace margin::cli {
namespace {

template <typename Item, typename Test> void erase_if(std::vector<Item> &items, Test test) {
    items.erase(std::remove_if(items.begin(), items.end(), test), items.end());
}

class EntryIndex {
public:
    explicit EntryIndex(std::vector<Entry> &entries) : entries_(entries) {
        for (size_t i = 0; i < entries.size(); ++i)
            places_[key_of(entries[i].subject)].push_back(i);
    }

    // A statement may be in no class: it was reset, evicted, or excluded before it ever ran.
    template <typename Item>
    void attach(const std::vector<Item> &items, std::vector<Item> Entry::*list) {
        for (const Item &item : items)
            if (!item.subject.queryid.empty())
                for (const size_t place : find_or_add(item.subject))
                    (entries_[place].*list).push_back(item);
    }

private:
    using Key = std::pair<std::string, std::string>;

    static Key key_of(const Subject &subject) { return {subject.dbid, subject.queryid}; }

    std::vector<size_t> find_or_add(const Subject &subject) {
        std::vector<size_t> &of_any_role = places_[key_of(subject)];
        std::vector<size_t> found = of_any_role;
        erase_if(found, [&](size_t place) {
            const std::string &userid = entries_[place].subject.userid;
            return !subject.userid.empty() && !userid.empty() && userid != subject.userid;
        });
        if (found.empty()) {
            found.push_back(entries_.size());
            of_any_role.push_back(entries_.size());
            entries_.emplace_back().subject = subject;
        }
        return found;
    }

    std::vector<Entry> &entries_;
    std::map<Key, std::vector<size_t>> places_;
};

bool has_nothing_to_tell(const Variant &variant) {
    const std::string &outcome = variant.outcome;
    return (outcome.empty() || outcome == "only" || outcome == "clear") && variant.state.empty() &&
           variant.advice.empty() && variant.rescues == 0;
}

template <typename Test> void leave_out(Report &report, Test test) {
    for (const Entry &entry : report.entries)
        if (test(entry))
            report.totals.unlisted += entry.savings;
    erase_if(report.entries, test);
}

auto urgency(const Entry &entry) {
    return std::tuple(entry.needs_attention, entry.still_at_stake_ms, entry.changed,
                      entry.savings.saved_ms, entry.calls);
}

} // namespace

void complete_entries(Report &report, const std::vector<Control> &controls) {
    std::vector<Entry> &entries = report.entries;
    EntryIndex index(entries);
    index.attach(report.events, &Entry::events);
    index.attach(controls, &Entry::controls);
    for (Entry &entry : entries)
        erase_if(entry.variants, [&](const Variant &variant) {
            const bool names_events = !variant.query.empty() && !entry.events.empty();
            return has_nothing_to_tell(variant) && !names_events;
        });
    for (const Entry &entry : entries)
        report.totals.savings += entry.savings;
    leave_out(report, [](const Entry &entry) {
        return entry.variants.empty() && entry.events.empty() && entry.controls.empty() &&
               entry.rescues == 0;
    });

    Totals &totals = report.totals;
    for (Entry &entry : entries) {
        assess(entry, report.configuration);
        entry.steps = steps_for(entry, report);
        totals.statements++;
        totals.changed += entry.changed ? 1 : 0;
        totals.need_attention += entry.needs_attention ? 1 : 0;
        totals.set_own_mode += entry.sets_own_mode ? 1 : 0;
        totals.still_at_stake_ms += entry.still_at_stake_ms;
    }
    std::stable_sort(entries.begin(), entries.end(),
                     [](const Entry &a, const Entry &b) { return urgency(a) > urgency(b); });
    report.notices = notices_for(report);
    report.concerns = concerns_of(entries);
}

void select_entries(Report &report, bool only_changed, std::optional<int> limit) {
    report.only_changed = only_changed;
    if (only_changed)
        leave_out(report, [](const Entry &entry) { return !entry.changed; });
    for (; limit && report.entries.size() > static_cast<size_t>(*limit); report.entries.pop_back())
        report.totals.unlisted += report.entries.back().savings;
}

} // namespace margin::cli
