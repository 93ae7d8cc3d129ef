#include "cli/report/standing.h"

#include "border/pins.h"
#include "border/vocabulary.h"
#include "cli/base/text.h"

#include <algorithm>
#include <array>
#include <fmt/core.h>

namespace margin::cli {
namespace {

// A lapse that release 1.1 saved has the words of a withdrawal.
bool has_lapsed(const Variant &pin) {
    return pin.state_reason.rfind("the pin has lapsed", 0) == 0 ||
           pin.state_reason == margin_grounds_text(MARGIN_NO_LONGER_PLANNED);
}

bool does_harm(const Variant &pin) {
    return margin_pin_loses(pin.lost_ms - pin.saved_ms,
                            static_cast<double>(pin.verdict_calls) * pin.verdict_mean_ms);
}

// Whether the planner would still choose it is not recorded.
bool keeps_planners_plan(const Variant &pin) {
    return pin.verdict_difference.empty()
               ? pin.state_reason == margin_grounds_text(MARGIN_FROZEN)
               : pin.verdict_difference == "the planner's own plan when it was pinned";
}

Standing standing_of(const Variant &variant, bool is_steered) {
    const auto is = [&](MarginState state) { return variant.state == margin_state_name(state); };
    if (variant.state.empty())
        return Standing::open;
    if (is(MARGIN_PROPOSED))
        return Standing::proposed;
    if (is(MARGIN_REJECTED))
        return Standing::rejected;
    if (is(MARGIN_SUSPENDED))
        return Standing::suspended;
    if (is(MARGIN_WITHDRAWN))
        return Standing::withdrawn;
    if (is(MARGIN_PINNED) && has_lapsed(variant))
        return Standing::lapsed;
    if (!is_steered)
        return Standing::waiting;
    if (!is(MARGIN_PINNED))
        return Standing::changed;
    if (does_harm(variant))
        return Standing::harmful;
    return keeps_planners_plan(variant) ? Standing::frozen : Standing::pinned;
}

// No catalog shows what a session sets, but only in resolve is a verdict won or run.
bool shows_resolve(const Variant &variant) {
    return variant.verdict_calls > 0 || variant.rescues > 0 ||
           (variant.state == margin_state_name(MARGIN_PROBATION) &&
            variant.state_reason == margin_grounds_text(MARGIN_WON_TRIAL));
}

void find_standings(Entry &entry, const Configuration &configuration) {
    std::vector<Variant> &variants = entry.variants;
    entry.mode = configuration.mode.value_for(entry.subject.role, entry.subject.database);
    entry.sets_own_mode =
        entry.mode != "resolve" &&
        (entry.rescues > 0 || std::any_of(variants.begin(), variants.end(), shows_resolve));
    const bool is_steered = configuration.enabled && find_control(entry, "exclude") == nullptr &&
                            (entry.mode == "resolve" || entry.sets_own_mode);
    for (Variant &variant : variants)
        variant.standing = standing_of(variant, is_steered);

    if (std::any_of(variants.begin(), variants.end(),
                    [](const Variant &v) { return v.any_constants && is_in_force(v); }))
        for (Variant &variant : variants)
            if (variant.state != margin_state_name(MARGIN_PINNED))
                variant.standing = Standing::covered;
}

double still_at_stake_ms(const Variant &variant) {
    if (variant.standing == Standing::harmful)
        return variant.lost_ms - variant.saved_ms;
    if (is_in_force(variant) || variant.standing == Standing::covered)
        return 0;
    return std::max(0.0, variant.stake_ms - variant.saved_ms);
}

std::vector<std::string> labels_of(const Entry &entry) {
    std::vector<std::string> labels;
    const auto add = [&](const std::string &label) {
        if (!label.empty() && std::count(labels.begin(), labels.end(), label) == 0)
            labels.push_back(label);
    };
    if (find_control(entry, "exclude") != nullptr)
        return {"excluded"};
    if (find_control(entry, "reject") != nullptr)
        add("rejected");
    for (const Variant &variant : entry.variants)
        add(label_of(variant));
    for (const Event &event : entry.events)
        if (event.name == "flipped" || event.name == "rescued")
            add(event.name);
    if (entry.rescues > 0)
        add("rescued");
    return labels;
}

std::string plan_words(const Variant &variant) {
    if (keeps_planners_plan(variant))
        return "The frozen plan";
    return variant.standing == Standing::changed ? "A verdict's plan" : "The pinned plan";
}

std::string steered_words(const Entry &entry, const Variant &first) {
    const auto count = [&](auto test) {
        return static_cast<size_t>(
            std::count_if(entry.variants.begin(), entry.variants.end(), test));
    };
    const size_t steered = count(is_in_force);
    const size_t others = entry.variants.size() - steered;
    std::string text = plan_words(first);
    if (count([](const Variant &v) { return v.any_constants && is_in_force(v); }) > 0)
        text += ", for any constants.";
    else if (others > 0)
        text += fmt::format(", for {} of its {} variants. The planner's plan for the rest.",
                            steered, steered + others);
    else
        text += steered > 1 ? fmt::format(", for {}.", count_text(steered, "variant")) : ".";
    if (entry.sets_own_mode && !entry.mode.empty())
        text += fmt::format(" This holds in sessions that set resolve themselves: in {}, the "
                            "configured mode, the planner's plan runs.",
                            entry.mode);
    return text;
}

std::string runs_now(const Entry &entry, const Configuration &configuration) {
    if (!configuration.enabled)
        return "The planner's plan: pg_margin.enabled is off.";
    if (find_control(entry, "exclude") != nullptr)
        return "The planner's plan: the statement is excluded.";
    const auto steered = std::find_if(entry.variants.begin(), entry.variants.end(), is_in_force);
    if (steered != entry.variants.end())
        return steered_words(entry, *steered);
    const Standing first = entry.variants.empty() ? Standing::open : entry.variants[0].standing;
    if (first == Standing::lapsed)
        return "The planner's plan, not the pinned one.";
    if (first == Standing::waiting)
        return "The planner's plan: a pin or verdict acts only in resolve.";
    if (entry.rescues > 0)
        return "The planner's plan, unless it overruns and is rescued.";
    return "The planner's plan.";
}

} // namespace

void assess(Entry &entry, const Configuration &configuration) {
    find_standings(entry, configuration);
    for (Variant &variant : entry.variants) {
        variant.still_at_stake_ms = still_at_stake_ms(variant);
        entry.still_at_stake_ms += variant.still_at_stake_ms;

        entry.changed |= is_in_force(variant) && !keeps_planners_plan(variant);
        entry.needs_attention |= variant.standing <= Standing::harmful;
    }
    const auto urgency = [](const Variant &v) {
        return std::tuple(v.standing, !v.any_constants, -v.still_at_stake_ms, -v.saved_ms);
    };
    std::stable_sort(entry.variants.begin(), entry.variants.end(),
                     [&](const Variant &a, const Variant &b) { return urgency(a) < urgency(b); });
    entry.labels = labels_of(entry);
    entry.runs_now = runs_now(entry, configuration);
}

std::string label_of(const Variant &variant) {
    constexpr std::array names = {"lapsed",  "harmful",  "pinned",   "changed",   "frozen",
                                  "waiting", "proposed", "rejected", "suspended", "withdrawn"};
    if (variant.standing == Standing::covered)
        return {};
    return variant.standing == Standing::open ? variant.outcome
                                              : names.at(static_cast<size_t>(variant.standing));
}

bool is_in_force(const Variant &variant) {
    return variant.standing >= Standing::harmful && variant.standing <= Standing::frozen;
}

const Control *find_control(const Entry &entry, const std::string &kind) {
    const auto found = std::find_if(entry.controls.begin(), entry.controls.end(),
                                    [&](const Control &control) { return control.kind == kind; });
    return found == entry.controls.end() ? nullptr : &*found;
}

} // namespace margin::cli
