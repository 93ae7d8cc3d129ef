#include "cli/sql/connection.h"

#include "cli/base/failure.h"
#include "cli/base/text.h"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fmt/core.h>
#include <libpq-fe.h>
#include <unistd.h>
#include <utility>

namespace margin::cli {
namespace {

using ConnectionHandle = std::unique_ptr<PGconn, void (*)(PGconn *)>;

std::atomic<PGcancel *> cancel_on_signal{nullptr};

// Left alone, the server would go on running a statement whose client has gone.
extern "C" void cancel_and_exit(int signal_number) {
    std::array<char, 256> error{};
    if (PGcancel *cancel = cancel_on_signal.load())
        PQcancel(cancel, error.data(), error.size());
    static_cast<void>(std::signal(signal_number, SIG_DFL));
    static_cast<void>(std::raise(signal_number));
}

std::string prompt_for_password() {
    const char *password = getpass("Password: ");
    return password != nullptr ? password : "";
}

ConnectionHandle try_to_connect(const ConnectionOptions &options, const std::string &password) {
    const char *encoding = std::getenv("PGCLIENTENCODING") != nullptr ? "" : "UTF8";
    // dbname comes last, so that a URI overrides the other options, as it does in psql.
    const std::array<const char *, 8> keywords = {
        "host",   "port", "user", "password", "client_encoding", "fallback_application_name",
        "dbname", nullptr};
    const std::array<const char *, 8> values = {options.host.c_str(),
                                                options.port.c_str(),
                                                options.user.c_str(),
                                                password.c_str(),
                                                encoding,
                                                "pg_margin",
                                                options.database.c_str(),
                                                nullptr};
    return {PQconnectdbParams(keywords.data(), values.data(), 1), PQfinish};
}

ConnectionHandle connect(const ConnectionOptions &options) {
    const bool prompt_first = options.always_prompt && !options.never_prompt;
    ConnectionHandle connection =
        try_to_connect(options, prompt_first ? prompt_for_password() : "");
    if (PQstatus(connection.get()) != CONNECTION_OK && !options.never_prompt &&
        !options.always_prompt && PQconnectionNeedsPassword(connection.get()) != 0)
        connection = try_to_connect(options, prompt_for_password());
    if (PQstatus(connection.get()) != CONNECTION_OK)
        throw Failure(PQerrorMessage(connection.get()));
    return connection;
}

std::string error_field(const PGresult *result, int field) {
    const char *value = PQresultErrorField(result, field);
    return value != nullptr ? value : "";
}

} // namespace

std::string Row::text(const char *column) const {
    const int number = PQfnumber(result_.get(), column);
    if (number < 0)
        throw Failure("the server's answer has no column " + std::string(column));
    const std::string value = PQgetvalue(result_.get(), index_, number);
    return mends_utf8_ ? valid_utf8(value) : value;
}

std::optional<double> Row::number(const char *column) const {
    const std::string value = text(column);
    if (value.empty())
        return std::nullopt;
    return std::strtod(value.c_str(), nullptr);
}

long long Row::count(const char *column) const {
    const std::string value = text(column);
    return value.empty() ? 0 : std::stoll(value);
}

Connection::Connection(const ConnectionOptions &options)
    : connection_(connect(options)), cancel_(PQgetCancel(connection_.get()), PQfreeCancel),
      first_dialect_(dialect()) {
    // A statement runs dozens of times, and its notices are not what was asked for.
    PQsetNoticeProcessor(
        connection_.get(), [](void *, const char *) {}, nullptr);
    prefer_utf8();
    cancel_on_signal = cancel_.get();
    for (const int signal_number : {SIGINT, SIGTERM})
        static_cast<void>(std::signal(signal_number, cancel_and_exit));
}

Connection::~Connection() {
    cancel_on_signal = nullptr;
}

void Connection::execute(const std::string &sql, const std::vector<std::string> &parameters) {
    send(sql, parameters);
}

void Connection::execute_and_drop_rows(const std::string &sql) {
    PGconn *connection = connection_.get();
    PGresult *last = nullptr;
    PQsendQueryParams(connection, sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0);
    PQsetSingleRowMode(connection);
    while (PGresult *result = PQgetResult(connection))
        PQclear(std::exchange(last, result));
    checked(last);
}

std::vector<Row> Connection::query(const std::string &sql,
                                   const std::vector<std::string> &parameters) {
    const std::shared_ptr<PGresult> result = send(sql, parameters);
    std::vector<Row> rows;
    rows.reserve(static_cast<size_t>(PQntuples(result.get())));
    for (int index = 0; index < PQntuples(result.get()); ++index)
        rows.emplace_back(result, index, mends_utf8_);
    return rows;
}

Row Connection::query_row(const std::string &sql, const std::vector<std::string> &parameters) {
    return query(sql, parameters).at(0);
}

void Connection::check_syntax(const std::string &sql) {
    checked(PQprepare(connection_.get(), "", sql.c_str(), 0, nullptr));
}

// A short statement_timeout can cancel the ROLLBACK itself.
void Connection::roll_back() noexcept {
    while (PQtransactionStatus(connection_.get()) == PQTRANS_INTRANS ||
           PQtransactionStatus(connection_.get()) == PQTRANS_INERROR)
        PQclear(PQexec(connection_.get(), "ROLLBACK"));
}

std::string Connection::database() const {
    return PQdb(connection_.get());
}

std::string Connection::server_version() const {
    const std::string version = reported("server_version");
    return version.substr(0, version.find(' '));
}

// By number, because the server reports one of its aliases, UNICODE, as it was given.
Dialect Connection::dialect() const {
    return {pg_encoding_to_char(PQclientEncoding(connection_.get())),
            reported("standard_conforming_strings") != "off"};
}

void Connection::speak(const Dialect &wanted) {
    const Dialect spoken = dialect();
    if (wanted.encoding != spoken.encoding)
        execute("SET client_encoding = " + wanted.encoding);
    if (wanted.standard_strings != spoken.standard_strings)
        execute(fmt::format("SET standard_conforming_strings = {}", wanted.standard_strings));
}

void Connection::prefer_utf8() {
    if (server_converts())
        speak({"UTF8", dialect().standard_strings});
}

void Connection::insist_on_utf8() {
    mends_utf8_ = !server_converts();
    speak({mends_utf8_ ? "SQL_ASCII" : "UTF8", dialect().standard_strings});
}

std::string Connection::converted(const std::string &text, const std::string &encoding) {
    if (is_ascii(text) || encoding == dialect().encoding)
        return text;
    std::string hex;
    for (const char byte : text)
        hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return query_row("SELECT pg_catalog.convert_from(pg_catalog.decode($1, 'hex'), $2) AS text",
                     {hex, encoding})
        .text("text");
}

std::string Connection::reported(const char *parameter) const {
    const char *value = PQparameterStatus(connection_.get(), parameter);
    return value != nullptr ? value : "";
}

bool Connection::server_converts() const {
    const std::string encoding = reported("server_encoding");
    return encoding != "SQL_ASCII" && encoding != "MULE_INTERNAL";
}

std::shared_ptr<PGresult> Connection::send(const std::string &sql,
                                           const std::vector<std::string> &parameters) {
    std::vector<const char *> values;
    values.reserve(parameters.size());
    for (const std::string &parameter : parameters)
        values.push_back(parameter.c_str());
    return checked(PQexecParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()),
                                nullptr, values.data(), nullptr, nullptr, 0));
}

std::shared_ptr<PGresult> Connection::checked(PGresult *raw_result) {
    std::shared_ptr<PGresult> result(raw_result, PQclear);
    const ExecStatusType status = PQresultStatus(raw_result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return result;

    const std::string state = error_field(raw_result, PG_DIAG_SQLSTATE);
    if (PQstatus(connection_.get()) != CONNECTION_OK || state.empty())
        throw Failure(PQerrorMessage(connection_.get()));
    const std::string detail = error_field(raw_result, PG_DIAG_MESSAGE_DETAIL);
    throw SqlError(error_field(raw_result, PG_DIAG_MESSAGE_PRIMARY) +
                       (detail.empty() ? "" : " (" + detail + ")"),
                   state);
}

} // namespace margin::cli
