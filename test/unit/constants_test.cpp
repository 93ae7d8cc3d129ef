// What is left of a variant's texts under pg_margin.keep_constants = off.
#include "border/constants.h"
#include "plans.h"

#include <gtest/gtest.h>

#include <array>
#include <string>

namespace margin::test {
namespace {

using Texts = std::array<std::string, MARGIN_TEXTS>;

Texts without_constants(const Texts &texts) {
    std::string packed;
    for (const std::string &text : texts)
        packed += text + '\0';
    const size_t size = margin_drop_constants(packed.data());
    EXPECT_EQ(packed.find_first_not_of('\0', size), std::string::npos) << "a remnant in memory";
    Texts left;
    size_t place = 0;
    for (std::string &text : left) {
        text = packed.substr(place, packed.find('\0', place) - place);
        place += text.size() + 1;
    }
    EXPECT_EQ(place, size);
    return left;
}

std::string left_of(const std::string &text, MarginText kind = MARGIN_TEXT_QUERY) {
    Texts texts;
    texts.at(kind) = text;
    return without_constants(texts).at(kind);
}

TEST(Constants, EveryFormOfLiteralBecomesAQuestionMark) {
    for (const char *literal :
         {"7",       "7.",    ".5",      "1.5e-10", "1E+3",       "0xFF",    "1_000",
          "'a'",     "''",    "'it''s'", "'a\nb'",  "'a\\b'",     "'a\\\\'", "E'it\\'s'",
          "e'\\\\'", "B'01'", "x'ff'",   "N'a'",    "U&'\\0041'", "$$a'b$$", "$t1$ $$ $t$ $t1$",
          "'--'",    "'/*'",  "'\"'",    "'é'",     "true",       "FALSE"})
        EXPECT_EQ(left_of(std::string("SELECT f(") + literal + ") FROM t"), "SELECT f(?) FROM t")
            << literal;
}

TEST(Constants, NamesParametersAndKeywordsStay) {
    for (const char *text :
         {"SELECT t1.c2, a$1$b, é3 FROM t1 WHERE c = $12", R"(SELECT "it's 7", "a""5" FROM e)",
          "SELECT a IS NOT TRUE, b IS false, c IS NULL, d - e / f FROM truest"})
        EXPECT_EQ(left_of(text), text);
}

TEST(Constants, CommentsGo) {
    EXPECT_EQ(left_of("SELECT/* user='ann' /* 7 */ it's */a -- bob's\nFROM t"),
              "SELECT a  \nFROM t");
}

TEST(Constants, WhatHasNoEndOrTwoReadingsGoesWithAllThatFollows) {
    for (const char *rest : {"'sec...", "E'a\\' secret", "$a$ secret $b$", "'a\\' OR b = 'secret'",
                             "'it\\'s secret' AND b"})
        EXPECT_EQ(left_of(std::string("SELECT ") + rest), "SELECT ?") << rest;
    EXPECT_EQ(left_of("SELECT /* secret /* */ secret"), "SELECT  ");
}

TEST(Constants, APlanKeepsItsOwnNumbers) {
    EXPECT_EQ(left_of("Gather  (cost=0.29..8.31 rows=1 width=4)\n"
                      "  Workers Planned: 2\n"
                      "  CTE it's\n"
                      "    ->  CTE Scan on t2  (cost=1.00..2.00 rows=5 width=4)\n"
                      "  Filter: ((a = 42) AND (b = '  (cost=9)\nx'::text) AND (SubPlan 1))\n",
                      MARGIN_TEXT_PLAN),
              "Gather  (cost=0.29..8.31 rows=1 width=4)\n"
              "  Workers Planned: 2\n"
              "  CTE it's\n"
              "    ->  CTE Scan on t2  (cost=1.00..2.00 rows=5 width=4)\n"
              "  Filter: ((a = ?) AND (b = ?::text) AND (SubPlan 1))\n");
}

TEST(Constants, OnlyTextsOfNamesAreKeptWhole) {
    Texts texts;
    texts.fill("t 42");
    const Texts left = without_constants(texts);
    for (const MarginText kind :
         {MARGIN_TEXT_PARAMETERS, MARGIN_TEXT_SETTINGS, MARGIN_TEXT_CURSOR_OPTIONS})
        EXPECT_EQ(left.at(kind), "") << kind;
    for (const MarginText kind : {MARGIN_TEXT_QUERY, MARGIN_TEXT_PLAN, MARGIN_TEXT_RIVAL_PLAN})
        EXPECT_EQ(left.at(kind), "t ?") << kind;
    for (const MarginText kind : {MARGIN_TEXT_HINT, MARGIN_TEXT_RULES, MARGIN_TEXT_DIFFERENCE,
                                  MARGIN_TEXT_ADVICE, MARGIN_TEXT_CURE})
        EXPECT_EQ(left.at(kind), "t 42") << kind;
}

// Z and 9 stand only in constants and comments.
TEST(Constants, NoSecretOutlastsAnyStatementClippedAnywhere) {
    const std::array pieces{"a",        "\"b'\"",  "$1",         "(",       "-",
                            "*",        "9",       "9.9e-9",     "'Z'",     "'Z''Z'",
                            "'Z\\'",    "'Z\\'Z'", "'Z\"Z'",     "$$Z'Z$$", "$a$Z$$Z$a$",
                            "E'Z\\'Z'", "--Z'Z\n", "/*Z/*'*/Z*/"};
    Random random(14);
    for (int round = 0; round < 3000; round++) {
        std::string text;
        for (size_t count = 1 + random.below(12); count > 0; count--)
            text += std::string(pieces.at(random.below(pieces.size()))) + " ";
        text.resize(1 + random.below(text.size()));
        for (const MarginText kind : {MARGIN_TEXT_QUERY, MARGIN_TEXT_PLAN})
            ASSERT_EQ(left_of(text, kind).find_first_of("Z9"), std::string::npos) << text;
    }
}

TEST(Constants, AnyBytesLeaveTheOtherTextsInPlace) {
    const std::string bytes = "'\"\\$-/*e1.u& \n\xC3";
    Random random(15);
    for (int round = 0; round < 3000; round++) {
        Texts texts;
        for (std::string &text : texts)
            for (size_t count = random.below(10); count > 0; count--)
                text += bytes.at(random.below(bytes.size()));
        ASSERT_EQ(without_constants(texts)[MARGIN_TEXT_HINT], texts[MARGIN_TEXT_HINT]);
    }
}

} // namespace
} // namespace margin::test
