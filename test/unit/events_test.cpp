// Which changes are events, and what is said of them.
#include "border/events.h"
#include "border/store.h"
#include "plans.h"

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

namespace margin::test {
namespace {

constexpr int64_t kMinute = 60'000'000;
constexpr uint32_t kOld = 1;
constexpr uint32_t kNew = 2;
constexpr uint32_t kOther = 3;

// One class, with a variant for the constants that repeat.
struct History {
    MarginClassWatch class_watch{};
    MarginVariantWatch watch{};
    MarginVariant variant{};
    std::map<uint32_t, std::string> sketches;
    bool any_constants = false;
    const char *why = nullptr;
    int64_t now = 1000 * kMinute;
    std::vector<MarginEvent> events;

    MarginWatched watched(bool has_variant) {
        return {&class_watch,
                has_variant ? &watch : nullptr,
                has_variant ? &variant : nullptr,
                any_constants,
                "index a instead of b",
                why,
                now};
    }

    // The names of the events that a change brings.
    std::string release() {
        const MarginWatched held = watched(true);
        std::string names;
        for (MarginEvent event{}; margin_choice_is_news(&watch, &variant.choice, any_constants) &&
                                  margin_tell_choice(&held, &event);) {
            events.push_back(event);
            names += (names.empty() ? "" : " ") + std::string(margin_event_name(event.kind));
        }
        return names;
    }

    std::string choose(MarginState state, MarginGrounds grounds, uint32_t shape = kNew) {
        variant.choice.state = state;
        variant.choice.grounds = grounds;
        variant.choice.outline.shape = shape;
        return release();
    }

    std::string lapse(MarginLapse lapse) {
        variant.choice.lapse = lapse;
        return release();
    }

    void run(const MarginExecution &execution, bool has_variant) {
        const MarginWatched held = watched(has_variant);
        MarginSketch sketch{execution.shape, {}};
        MarginEvent event{};
        const size_t drawn = sketches[execution.shape].copy(std::data(sketch.lines), 100);
        if (margin_tell_flip(&held, &execution, drawn > 0 ? &sketch : nullptr, &event))
            events.push_back(event);
        if (margin_tell_rescue(&held, &execution, &event))
            events.push_back(event);
    }

    void run(uint32_t shape, double ms, int calls, bool has_variant = false) {
        MarginExecution execution{};
        execution.shape = shape;
        execution.ms = ms;
        execution.now = now;
        for (int i = 0; i < calls; i++)
            run(execution, has_variant);
    }

    [[nodiscard]] std::string detail() const {
        return std::data(events.at(events.size() - 1).detail);
    }
};

TEST(Events, AVerdictIsToldWhenItBeginsChangesOrEnds) {
    History history;
    history.variant.choice.replaced_ms = 480;
    history.variant.choice.winner_ms = 0.5;
    EXPECT_EQ(history.choose(MARGIN_PROPOSED, MARGIN_WON_TRIAL), "");
    EXPECT_EQ(history.choose(MARGIN_PROBATION, MARGIN_WON_TRIAL), "adopted");
    EXPECT_EQ(history.detail(),
              "it won a race; 480 ms before, 0.500 ms after; index a instead of b");
    EXPECT_EQ(history.choose(MARGIN_CONFIRMED, MARGIN_WON_TRIAL), "");
    EXPECT_EQ(history.choose(MARGIN_PROBATION, MARGIN_RESCUED, kOther), "adopted");
    history.variant.choice.runs.calls = 2;
    history.variant.choice.runs.last_ms = 900;
    EXPECT_EQ(history.choose(MARGIN_WITHDRAWN, MARGIN_RAN_SLOWER, kOther), "withdrawn");
    EXPECT_EQ(history.events.back().before_ms, 900);
    EXPECT_EQ(history.events.back().after_ms, 480);
    EXPECT_EQ(history.choose(MARGIN_HELD, MARGIN_WAS_RUNNING), "held");
    EXPECT_EQ(history.choose(MARGIN_PROBATION, MARGIN_WON_TRIAL), "adopted");
    EXPECT_EQ(history.choose(MARGIN_SUSPENDED, MARGIN_WAS_CANCELED), "suspended");
    for (const MarginEvent &event : history.events)
        EXPECT_FALSE(event.by_operator);
}

TEST(Events, AnOperatorsChangesAreNamedAndMarked) {
    History history;
    EXPECT_EQ(history.choose(MARGIN_PROBATION, MARGIN_IMPORTED), "adopted");
    EXPECT_EQ(history.choose(MARGIN_PINNED, MARGIN_BY_USER), "pinned");
    history.any_constants = true;
    EXPECT_EQ(history.release(), "pinned");
    history.variant.choice.decided_at++;
    EXPECT_EQ(history.choose(MARGIN_PINNED, MARGIN_FORCED, kOther), "forced");
    EXPECT_EQ(history.choose(MARGIN_NO_CHOICE, MARGIN_FORCED), "released");
    EXPECT_EQ(history.choose(MARGIN_PINNED, MARGIN_FROZEN), "frozen");
    EXPECT_EQ(history.choose(MARGIN_PROBATION, MARGIN_FROZEN), "released");
    EXPECT_EQ(history.choose(MARGIN_REJECTED, MARGIN_BY_USER), "withdrawn");
    for (const MarginEvent &event : history.events)
        EXPECT_TRUE(event.by_operator);

    history.why = "it moved";
    history.any_constants = false;
    EXPECT_EQ(history.choose(MARGIN_PINNED, MARGIN_FORCED), "forced");
    EXPECT_FALSE(history.events.back().by_operator);
    EXPECT_EQ(history.detail(), "it moved; index a instead of b");
}

TEST(Events, APinThatFlapsIsToldNowAndThenAndALastingLapseAlways) {
    History history;
    history.variant.choice.lapse = MARGIN_INDEX_GONE;
    EXPECT_EQ(history.choose(MARGIN_PINNED, MARGIN_FORCED), "forced lapsed");
    EXPECT_EQ(history.detail().find(margin_lapse_text(MARGIN_INDEX_GONE)), 0U);
    EXPECT_EQ(history.lapse(MARGIN_NO_LAPSE), "restored");
    for (int i = 0; i < 1000; i++)
        history.lapse(i % 2 == 0 ? MARGIN_TURNED_OFF : MARGIN_NO_LAPSE);
    EXPECT_EQ(history.events.size(), 11U);
    EXPECT_EQ(history.lapse(MARGIN_INDEX_GONE), "");
    history.now += kMinute;
    EXPECT_EQ(history.release(), "lapsed");
    EXPECT_EQ(history.choose(MARGIN_PROBATION, MARGIN_FORCED), "released");
}

TEST(Events, WhatWasLoadedIsNoNewsButItsFlipIs) {
    History history;
    history.variant.choice.state = MARGIN_WITHDRAWN;
    history.variant.sight.shape = kOld;
    history.variant.runs = {9, 18, 2, 2, 0, 0, 0, 0, 0};
    margin_catch_up(&history.watch, &history.variant, false);
    EXPECT_FALSE(margin_choice_is_news(&history.watch, &history.variant.choice, false));
    history.run(kNew, 50, 1, true);
    EXPECT_EQ(history.events.at(0).before_ms, 2);
}

TEST(Events, AFlipOfTheSameConstantsIsToldAtOnceAndOnlyOnce) {
    History history;
    history.sketches = {{kOld, "index a\nnested loop\nindex c\n"},
                        {kNew, "index c\nsort\nsequential scan of t\n"}};
    history.run(kOld, 2, 9, true);
    history.run(kNew, 300, 1, true);
    EXPECT_EQ(history.detail(), "the planner gave the same constants another plan; 2.0 ms before, "
                                "300 ms after; sort, sequential scan of t instead of index a, "
                                "nested loop");
    history.run(kNew, 300, 50, true);
    EXPECT_EQ(history.events.size(), 1U);
    history.run(kOld, 2, 1, true);
    EXPECT_EQ(history.events.size(), 2U);
}

TEST(Events, AFlipOfNewConstantsIsToldThoughQuietCallsAndOtherPlansComeBetween) {
    History history;
    history.run(kOld, 0.2, 1);
    history.run(0, 0.2, 50);
    history.run(0, 400, 1);
    for (int i = 0; i < 3; i++) {
        history.run(kNew, 400, 2);
        history.run(kOther, 30, 1);
    }
    ASSERT_EQ(history.events.size(), 1U);
    EXPECT_FLOAT_EQ(history.events[0].before_ms, 0.2F);
    EXPECT_FLOAT_EQ(history.events[0].after_ms, 400);
}

TEST(Events, AStatementThatWasQuickHasFlippedOnlyIfItsSketchIsAnother) {
    for (const uint32_t slow : {kOld, kNew}) {
        History history;
        history.sketches = {{kOld, "index a\n"}, {kNew, "index b\n"}};
        const MarginSketch quick{0, "index a\n"};
        margin_watch_from_quick_plan(&history.class_watch, &quick, 0.05);
        history.run(0, 20, 1);
        history.run(slow, 20, 9);
        ASSERT_EQ(history.events.size(), slow == kNew ? 1U : 0U);
        if (slow == kNew) {
            EXPECT_EQ(history.detail(), "the planner gives most calls another plan; 0.050 ms "
                                        "before, 20.0 ms after; index b instead of index a");
        }
    }
}

TEST(Events, TenantsWithDifferentPlansAreRarelyTakenForAFlipAndDoNotHideOne) {
    Random random(3);
    size_t false_flips = 0;
    constexpr size_t kClasses = 40;
    for (size_t round = 0; round < kClasses; round++) {
        History history;
        const double share = random.between(0.02, 0.5);
        const size_t longest_burst = round % 2 == 0 ? 1 : 30;
        for (int turn = 0; turn < 1000; turn++) {
            history.now += kMinute;
            history.run(random.between(0, 1) < share ? kOther : kOld, 5,
                        static_cast<int>(1 + random.below(longest_burst)));
        }
        ASSERT_LE(history.events.size(), longest_burst == 1 ? 1U : 4U) << "round " << round;
        false_flips += history.events.size();
        history.events.clear();
        history.run(kNew, 500, 3000);
        ASSERT_EQ(history.events.size(), 1U) << "round " << round;
    }
    EXPECT_LE(false_flips, kClasses * 3 / 2);
}

TEST(Events, AVerdictsPlanIsNoFlip) {
    History history;
    history.run(kOld, 50, 9, true);
    MarginExecution steered{};
    steered.origin = MARGIN_OWN_CHOICE;
    steered.shape = kNew;
    for (int i = 0; i < 9; i++)
        history.run(steered, true);
    EXPECT_TRUE(history.events.empty());
}

TEST(Events, RescuesOverTheAllowanceAreCountedInTheNext) {
    History history;
    MarginExecution rescued{};
    rescued.was_rescued = true;
    rescued.ms = 19;
    rescued.answer_ms = 1.2;
    for (int i = 0; i < 100; i++)
        history.run(rescued, false);
    EXPECT_EQ(history.events.size(), 5U);
    history.now += kMinute;
    history.run(rescued, false);
    EXPECT_EQ(history.detail(), "another plan took over a run that overran, and 95 more since the "
                                "last entry; over 19.0 ms before, 1.2 ms after");
}

TEST(Events, ALongDifferenceIsCutOff) {
    History history;
    const std::string difference(2000, 'x');
    MarginWatched held = history.watched(true);
    held.difference = difference.c_str();
    history.variant.choice.state = MARGIN_PROBATION;
    MarginEvent event{};
    ASSERT_TRUE(margin_tell_choice(&held, &event));
    EXPECT_EQ(std::string(std::data(event.detail)).size(), MARGIN_DETAIL_BYTES - 1U);
}

TEST(Events, TheLogTakesEachKindOnceInAnIntervalAndAnOperatorsAlways) {
    MarginClassWatch watch{};
    const auto logs = [&](MarginEventKind kind, bool by_operator, int64_t now) {
        const MarginEvent event{kind, by_operator, 0, 0, {}};
        return margin_take_event_log_turn(&watch, &event, 60'000, now);
    };
    EXPECT_TRUE(logs(MARGIN_EVENT_RESCUED, false, 1));
    EXPECT_FALSE(logs(MARGIN_EVENT_RESCUED, false, kMinute));
    EXPECT_TRUE(logs(MARGIN_EVENT_ADOPTED, false, kMinute));
    EXPECT_TRUE(logs(MARGIN_EVENT_ADOPTED, true, kMinute));
    EXPECT_TRUE(logs(MARGIN_EVENT_RESCUED, false, kMinute + 1));
}

TEST(Events, CommandsVerdictsAndFrequentEventsHaveShelvesOfTheirOwn) {
    const auto shelf = [](MarginEventKind kind, bool by_operator) {
        const MarginEvent event{kind, by_operator, 0, 0, {}};
        return margin_event_shelf(&event);
    };
    EXPECT_EQ(shelf(MARGIN_EVENT_ADOPTED, true), MARGIN_SHELF_COMMANDS);
    EXPECT_EQ(shelf(MARGIN_EVENT_ADOPTED, false), MARGIN_SHELF_VERDICTS);
    EXPECT_EQ(shelf(MARGIN_EVENT_RESCUED, false), MARGIN_SHELF_FREQUENT);
    EXPECT_EQ(shelf(MARGIN_EVENT_RESTORED, false), MARGIN_SHELF_FREQUENT);
}

} // namespace
} // namespace margin::test
