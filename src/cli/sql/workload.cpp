#include "cli/sql/workload.h"

#include "cli/base/console.h"
#include "cli/base/failure.h"
#include "cli/base/text.h"
#include "cli/sql/explain.h"
#include "cli/sql/read_only_transaction.h"
#include "cli/sql/settings_in_force.h"

#include <algorithm>
#include <fmt/core.h>

namespace margin::cli {
namespace {

constexpr size_t name_length = 40;

std::string name_of(const Statement &statement) {
    if (!statement.name.empty())
        return statement.name;
    // Arguments can hold a password: \connect, \set.
    if (statement.kind == Statement::Kind::backslash_command)
        return statement.text.substr(0, statement.text.find_first_of(" \t"));
    // So can a command's strings: ALTER ROLE, CREATE SUBSCRIPTION.
    const size_t end = statement.kind == Statement::Kind::other ? statement.text.find_first_of("'$")
                                                                : std::string::npos;
    return excerpt(statement.text.substr(0, end), name_length);
}

std::string_view arguments_of(const Statement &command) {
    return trimmed(std::string_view(command.text).substr(name_of(command).size()), " \t';");
}

// To pass over it would run statements that psql does not, or run them somewhere else.
bool decides_what_runs(const Statement &command, const std::string &database) {
    const std::string name = name_of(command);
    return name == "\\if" ||
           ((name == "\\c" || name == "\\connect") && !arguments_of(command).empty() &&
            trimmed(arguments_of(command), "\"") != database);
}

// psql's "\encoding NAME" is a setting, and the rest of the file cannot be read without it.
void translate_encoding_command(Statement &statement) {
    if (statement.kind != Statement::Kind::backslash_command || name_of(statement) != "\\encoding")
        return;
    const std::string_view encoding = arguments_of(statement);
    if (encoding.empty())
        return;
    statement.text = fmt::format("SET client_encoding = '{}'", encoding);
    statement.kind = Statement::Kind::setting;
    statement.parameter = "client_encoding";
}

void convert_to_utf8(Connection &connection, Statement &statement) {
    if (!connection.server_converts())
        return;
    try {
        statement.name = connection.converted(statement.name, statement.dialect.encoding);
    } catch (const SqlError &) {
        statement.name.clear(); // a comment fails no statement
    }
    statement.text = connection.converted(statement.text, statement.dialect.encoding);
    statement.dialect.encoding = "UTF8";
}

} // namespace

Workload::Workload(Connection &connection, std::string path, std::string_view script)
    : path_(path == "-" ? "standard input" : std::move(path)),
      dialect_(connection.first_dialect()) {
    SettingsInForce settings;
    split_sql(script, dialect_, [&](Statement statement) {
        try {
            convert_to_utf8(connection, statement);
            translate_encoding_command(statement);
            admit(connection, statement, settings);
        } catch (const SqlError &error) {
            omit({name_of(statement), statement.line, true, error.what()});
        }
        return dialect_;
    });
    for_each("Warming up", [&](const Query &query, size_t index) {
        {
            ReadOnlyTransaction transaction(connection, query.settings, Mode::off);
            queries_[index].writes = writes_or_locks(transaction, query.text);
        }
        if (!query.writes)
            queries_[index].first_run_ms =
                ReadOnlyTransaction(connection, query.settings, Mode::vetting).run(query.text);
    });
}

void Workload::admit(Connection &connection, const Statement &statement,
                     SettingsInForce &settings) {
    const auto skip = [&](const char *reason) {
        omit({name_of(statement), statement.line, false, reason});
    };
    using Kind = Statement::Kind;
    switch (statement.kind) {
    case Kind::query:
        queries_.push_back(
            {name_of(statement), statement.line, statement.text, settings.statements()});
        break;
    case Kind::setting:
    case Kind::local_setting: {
        if (statement.kind == Kind::local_setting && !settings.in_transaction_block()) {
            skip("it has no effect outside a transaction block");
            break;
        }
        SettingsInForce changed = settings;
        changed.apply(statement);
        dialect_ =
            ReadOnlyTransaction(connection, changed.statements(), Mode::vetting).file_dialect();
        settings = changed;
        break;
    }
    case Kind::discard_all:
    case Kind::begin:
    case Kind::commit:
    case Kind::rollback:
        settings.apply(statement);
        dialect_ = ReadOnlyTransaction(connection, settings.statements(), Mode::off).file_dialect();
        break;
    case Kind::backslash_command:
        if (decides_what_runs(statement, connection.database()))
            throw Failure(place(statement.line, name_of(statement)) +
                              ": it decides which statements run, or where, and is not supported",
                          "Keep only the statements to measure, and name their database with -d.");
        skip("backslash commands are not run");
        break;
    case Kind::other: // or a misspelt query, which is a failure
        ReadOnlyTransaction(connection, settings.statements(), Mode::off)
            .connection()
            .check_syntax(statement.text);
        skip("only queries, writes and settings are taken");
        break;
    }
}

void Workload::for_each(const std::string &phase,
                        const std::function<void(const Query &, size_t)> &visit) {
    for (size_t index = 0; index < queries_.size(); ++index) {
        Query &query = queries_[index];
        if (query.failed)
            continue;
        show_progress(phase, index, queries_.size(), query.name);
        try {
            visit(query, index);
        } catch (const SqlError &error) {
            query.failed = true;
            // As for INSERT ... VALUES, which has no part that reads.
            const bool is_refused =
                query.writes && error.state() == sqlstate::not_in_prerequisite_state;
            omit({query.name, query.line, !is_refused, error.what()});
        } catch (const Failure &failure) {
            throw Failure(place(query.line, query.name) + ": " + failure.what(), failure.hint());
        }
    }
    clear_progress();
    if (std::all_of(queries_.begin(), queries_.end(), [](const Query &q) { return q.failed; }))
        throw Failure(fmt::format("\"{}\" has no query that can be measured", path_));
}

void Workload::note(const Query &query, const std::string &message) const {
    tell("note", place(query.line, query.name) + ": " + message);
}

void Workload::omit(Omission omission) {
    tell(omission.failed ? "failed" : "skipped",
         place(omission.line, omission.name) + ": " + omission.reason);
    const auto later = std::find_if(omissions_.begin(), omissions_.end(),
                                    [&](const Omission &o) { return o.line > omission.line; });
    omissions_.insert(later, std::move(omission));
}

std::string Workload::place(int line, const std::string &name) const {
    return fmt::format("{}:{}: {}", path_, line, name);
}

std::string workload_heading(const ServerFacts &server, size_t measured, size_t writes,
                             const std::vector<Omission> &omissions) {
    const auto failed = static_cast<size_t>(std::count_if(
        omissions.begin(), omissions.end(), [](const Omission &o) { return o.failed; }));
    std::string text = count_text(measured, "statement");
    if (failed > 0)
        text += fmt::format(", {} failed", failed);
    if (omissions.size() > failed)
        text += fmt::format(", {} skipped", omissions.size() - failed);
    text += fmt::format("; database {}, PostgreSQL {}, pg_margin {}\n", server.database,
                        server.postgres_version, server.library_version);
    if (writes > 0)
        text += fmt::format(
            "{} rows, and never ran: the times are of the part that reads.\n",
            count_text(writes, "statement writes or locks", "statements write or lock"));
    for (const auto &[name, value] : server.changed_settings)
        text += fmt::format("With {} = {}\n", name, value);
    return printable(text);
}

} // namespace margin::cli
