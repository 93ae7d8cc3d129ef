#include "cli/sql/settings_in_force.h"
#include "cli/sql/sql_splitter.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <random>

namespace margin::cli {
namespace {

using Kind = Statement::Kind;
using Texts = std::vector<std::string>;

std::vector<Statement> statements_of(std::string_view script, const Dialect &dialect = {}) {
    std::vector<Statement> statements;
    split_sql(script, dialect, [&](const Statement &statement) {
        statements.push_back(statement);
        return dialect;
    });
    return statements;
}

template <typename Field>
std::vector<Field> split(std::string_view script, Field Statement::*field,
                         const Dialect &dialect = {}) {
    std::vector<Field> fields;
    for (const Statement &statement : statements_of(script, dialect))
        fields.push_back(statement.*field);
    return fields;
}

Texts texts(std::string_view script, const Dialect &dialect = {}) {
    return split(script, &Statement::text, dialect);
}

TEST(SqlSplitter, FindsNothingInCommentsAndEmptyStatements) {
    EXPECT_EQ(texts("\xEF\xBB\xBF ;; -- a;\n/* b; /* c; */ d; */;"), Texts{});
}

TEST(SqlSplitter, EndsABackslashCommandWherePsqlDoes) {
    EXPECT_EQ(texts("\\timing on \\\\ SELECT 1; \\echo 'a \\' \\\\' \\x\nSELECT 2"),
              (Texts{"\\timing on", "SELECT 1", "\\echo 'a \\' \\\\'", "\\x", "SELECT 2"}));
    EXPECT_EQ(texts("\\copy t from  stdin\nit's\n\\.\nTABLE t"),
              (Texts{"\\copy t from  stdin", "TABLE t"}));
}

TEST(SqlSplitter, LeavesOutWhatPsqlDoesNotRun) {
    EXPECT_EQ(texts("SELECT 1 \\gdesc\nSELECT 2 \\r\nSELECT 3;\n\\q\nSELECT 4;"),
              (Texts{"\\gdesc", "\\r", "SELECT 3"}));
}

TEST(SettingsInForce, KeepsWhatALaterCallMayReadUntilAllIsDiscarded) {
    SettingsInForce settings;
    for (const Statement &statement : statements_of(
             "SET a.b = 1; SELECT set_config('a.c', (1 = 1 AND true)::text, false); SET a.b = 2"))
        settings.apply(statement);
    EXPECT_EQ(settings.statements().size(), 3);
    settings.apply(statements_of("DISCARD ALL").at(0));
    EXPECT_TRUE(settings.statements().empty());
}

TEST(SqlSplitter, TakesADollarInAWordOrParameterForNoQuote) {
    EXPECT_EQ(texts("SELECT a$b$; SELECT $1$2; SELECT 3"),
              (Texts{"SELECT a$b$", "SELECT $1$2", "SELECT 3"}));
}

TEST(SqlSplitter, LeavesWhatIsUnterminatedToTheServer) {
    for (const std::string opening : {"'", "\"", "E'\\'", "$x$", "/*"})
        EXPECT_EQ(texts("SELECT 1; SELECT " + opening + "; SELECT 3"),
                  (Texts{"SELECT 1", "SELECT " + opening + "; SELECT 3"}));
}

TEST(SqlSplitter, KeepsAHintWithItsStatement) {
    EXPECT_EQ(texts("/* note */ /*+ SeqScan(t) */ TABLE t"), Texts{"/*+ SeqScan(t) */ TABLE t"});
}

TEST(SqlSplitter, KeepsBodiesWhole) {
    const std::string function =
        "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; SELECT 2; END";
    const std::string rule = "CREATE RULE r AS ON INSERT TO t DO (NOTIFY a; NOTIFY b)";
    EXPECT_EQ(texts(function + ";" + rule + "; TABLE t"), (Texts{function, rule, "TABLE t"}));
}

TEST(SqlSplitter, SkipsCopyData) {
    EXPECT_EQ(
        texts("COPY t FROM stdin;\r\nit's; data\r\n\\.\r\n\\copy t from STDIN\n'\n\\.\nTABLE t"),
        (Texts{"COPY t FROM stdin", "\\copy t from STDIN", "TABLE t"}));
}

TEST(SqlSplitter, ReadsBackslashCommandsAsPsqlDoes) {
    EXPECT_EQ(texts("\\timing on\nSELECT 1 \\g\nSELECT 2 \\gx\nSELECT 3\\; SELECT 4"),
              (Texts{"\\timing on", "SELECT 1", "SELECT 2", "\\gx", "SELECT 3", "SELECT 4"}));
}

TEST(SqlSplitter, NamesAStatementByTheCommentJustAbove) {
    EXPECT_EQ(split("-- first\nTABLE a; -- trailing\nTABLE b;\n-- far\n\nTABLE c;\n"
                    "-- name: boxed\n-------\nTABLE d",
                    &Statement::name),
              (Texts{"first", "", "", "boxed"}));
}

TEST(SqlSplitter, TellsKindsApart) {
    EXPECT_EQ(split("(select 1); With a AS (TABLE t) TABLE a; SET a = 1; set local a = 1;"
                    "SELECT pg_catalog.set_config('a', '1', false); BEGIN; ROLLBACK TO s; END;"
                    "ABORT; DELETE FROM t; TRUNCATE t",
                    &Statement::kind),
              (std::vector{Kind::query, Kind::query, Kind::setting, Kind::local_setting,
                           Kind::setting, Kind::begin, Kind::other, Kind::commit, Kind::rollback,
                           Kind::query, Kind::other}));
}

void expect_whole(const std::string &statement, const Dialect &dialect) {
    EXPECT_EQ(texts(statement + "; TABLE t", dialect), (Texts{statement, "TABLE t"}))
        << dialect.encoding;
}

TEST(SqlSplitter, TakesNoPartOfACharacterForAscii) {
    for (const char *encoding : {"SJIS", "SHIFT_JIS_2004", "BIG5", "GBK", "UHC", "GB18030"})
        for (const char *statement :
             {"SELECT 1 AS \x95\\", "SELECT E'\x95\\'", "SELECT E'\\\x95\\'", "SELECT '\x95\\'",
              "SELECT $\x95\\$;$\x95\\$", "SELECT $\x95|$;$\x95|$", "SELECT \x95|$a$",
              "SELECT \x95\x95\x95\\", "SELECT E'\x95\x95\\';'"})
            for (const bool standard_strings : {true, false})
                expect_whole(statement, {encoding, standard_strings});
    expect_whole("SELECT \x95|E'\\'", {"SJIS"});
}

TEST(SqlSplitter, KnowsTheLengthOfEachCharacter) {
    expect_whole("SELECT E'\xB1\\';'", {"SJIS"}); // half-width kana
    expect_whole("SELECT E'\xB1\\'", {"BIG5"});
    expect_whole("SELECT E'\x81\x30\x81\x30\\';'", {"GB18030"});
    expect_whole("SELECT E'\x95\\';'", {"WIN1252"});
}

TEST(SqlSplitter, LosesOnlyTheStatementWithABrokenCharacter) {
    for (const char *encoding : {"UTF8", "SJIS", "GB18030"}) {
        expect_whole("SELECT 'caf\xE9'", {encoding});
        expect_whole("SELECT -- caf\xE9\n1", {encoding});
        EXPECT_EQ(texts("TABLE \xE9", {encoding}), Texts{"TABLE \xE9"});
    }
}

TEST(SqlSplitter, FoldsNoPartOfACharacterToLowerCase) {
    EXPECT_EQ(split("SET A.\x83Z = 1", &Statement::parameter, {"SJIS"}), Texts{"a.\x83Z"});
}

TEST(SqlSplitter, ReadsEscapesInPlainStringsUnlessTheyAreStandard) {
    for (const char *statement : {"SELECT 'a\\';'", "SELECT N'\\';'", "SELECT '\\\\'",
                                  "SELECT 1 AS \"a\\\"", "SELECT $$\\$$"})
        expect_whole(statement, {"UTF8", false});
}

TEST(SqlSplitter, ChangesDialectRightAfterAStatement) {
    Texts found;
    split_sql("SELECT '\\'; SET a; SELECT '\x95\\', '\\';'; RESET a; SELECT '\\'; TABLE t", {},
              [&](const Statement &statement) {
                  found.push_back(statement.text);
                  if (statement.kind != Kind::setting)
                      return statement.dialect;
                  return statement.text == "SET a" ? Dialect{"SJIS", false} : Dialect{};
              });
    EXPECT_EQ(found, (Texts{"SELECT '\\'", "SET a", "SELECT '\x95\\', '\\';'", "RESET a",
                            "SELECT '\\'", "TABLE t"}));
}

// A random script, and the statements that it was made of.
class Script {
public:
    explicit Script(unsigned seed) : random_(seed), newline_(any({"\n", "\r\n", "\r"})) {
        text = any({"", "\xEF\xBB\xBF"});
        for (unsigned left = random_() % 6; left > 0; --left) {
            text += gap();
            lines.push_back(1 +
                            static_cast<int>(std::count(text.begin(), text.end(), newline_[0])));
            statements.push_back(statement());
            text += statements.back() + gap() + (left > 1 ? ";" : any({";", ";;", ""}));
        }
    }

    std::string text;
    Texts statements;
    std::vector<int> lines;

private:
    std::string any(const Texts &choices) { return choices[random_() % choices.size()]; }

    std::string gap() {
        return any({" ", "\t", newline_, " -- it's; $$ /*" + newline_,
                    " /* ; ' /* -- */" + newline_ + "\" */ "});
    }

    std::string statement() {
        std::string statement = "SELECT";
        for (unsigned left = random_() % 8; left > 0; --left) {
            statement += gap();
            statement += any({"x", "caf\xC3\xA9", "a$b", "$1", "(", ")", "1-1", "';'", "'it''s;'",
                              "'\\'", "E'\\';'", "e'\\\\'", "date'\\'", "\"a;\"\"'\"", "$$;'$$",
                              "$q$ $$; $Q$ $q$", "'--;" + newline_ + "/*'"});
        }
        return statement;
    }

    std::mt19937 random_;
    std::string newline_;
};

TEST(SqlSplitter, RecoversTheStatementsAndLinesOfRandomScripts) {
    for (unsigned seed = 0; seed < 2000; ++seed) {
        const Script script(seed);
        ASSERT_EQ(texts(script.text), script.statements) << "seed " << seed;
        ASSERT_EQ(split(script.text, &Statement::line), script.lines) << "seed " << seed;
    }
}

TEST(SqlSplitter, ChangesOnlyTheLastStatementOfATruncatedScript) {
    for (unsigned seed = 0; seed < 50; ++seed) {
        const Script script(seed);
        for (size_t length = 0; length < script.text.size(); ++length) {
            const Texts found = texts(script.text.substr(0, length));
            for (size_t i = 0; i + 1 < found.size(); ++i)
                ASSERT_EQ(found[i], script.statements.at(i)) << "seed " << seed << ", " << length;
        }
    }
}

Texts in_force_after(std::string_view script) {
    SettingsInForce settings;
    for (const Statement &statement : statements_of(script))
        settings.apply(statement);
    Texts in_force;
    for (const Statement &setting : settings.statements())
        in_force.push_back(setting.text);
    return in_force;
}

TEST(SettingsInForce, KeepsTheLastValueOfAParameter) {
    EXPECT_EQ(in_force_after("SET a.b = 1; SET c = 2; SET SESSION A.B TO 3"),
              (Texts{"SET c = 2", "SET SESSION A.B TO 3"}));
}

TEST(SettingsInForce, FollowsTransactionBlocks) {
    const std::string block = "SET a = 1; BEGIN; SET b = 2; SET LOCAL c = 3;";
    EXPECT_EQ(in_force_after(block), (Texts{"SET a = 1", "SET b = 2", "SET LOCAL c = 3"}));
    EXPECT_EQ(in_force_after(block + "COMMIT"), (Texts{"SET a = 1", "SET b = 2"}));
    EXPECT_EQ(in_force_after(block + "ROLLBACK"), Texts{"SET a = 1"});
}

} // namespace
} // namespace margin::cli
