#pragma once

#include "cli/base/options.h"
#include "cli/sql/dialect.h"

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

struct pg_conn;
struct pg_result;
struct pg_cancel;

namespace margin::cli {

namespace sqlstate {
constexpr std::string_view not_in_prerequisite_state = "55000";
constexpr std::string_view insufficient_privilege = "42501";
constexpr std::string_view query_canceled = "57014";
} // namespace sqlstate

// The server refused a statement, and the connection is still good.
class SqlError : public std::runtime_error {
public:
    explicit SqlError(const std::string &message, std::string state = {})
        : std::runtime_error(message), state_(std::move(state)) {}

    [[nodiscard]] const std::string &state() const { return state_; }

private:
    std::string state_;
};

class Row {
public:
    Row(std::shared_ptr<pg_result> result, int index, bool mends_utf8)
        : result_(std::move(result)), index_(index), mends_utf8_(mends_utf8) {}

    [[nodiscard]] std::string text(const char *column) const; // empty for NULL
    [[nodiscard]] std::optional<double> number(const char *column) const;
    [[nodiscard]] long long count(const char *column) const; // 0 for NULL
    [[nodiscard]] bool flag(const char *column) const { return text(column) == "t"; }

private:
    std::shared_ptr<pg_result> result_;
    int index_;
    bool mends_utf8_;
};

// Statements go through the extended protocol, where one call can never run two of them.
// Ctrl-C cancels the running statement before it ends the program.
class Connection {
public:
    explicit Connection(const ConnectionOptions &options);
    ~Connection();
    Connection(const Connection &) = delete;
    Connection(Connection &&) = delete;
    Connection &operator=(const Connection &) = delete;
    Connection &operator=(Connection &&) = delete;

    void execute(const std::string &sql, const std::vector<std::string> &parameters = {});
    // Holds one row at a time, however many there are.
    void execute_and_drop_rows(const std::string &sql);
    std::vector<Row> query(const std::string &sql, const std::vector<std::string> &parameters = {});
    Row query_row(const std::string &sql, const std::vector<std::string> &parameters = {});
    void check_syntax(const std::string &sql);
    void roll_back() noexcept;

    [[nodiscard]] std::string database() const;
    [[nodiscard]] std::string server_version() const;

    [[nodiscard]] Dialect dialect() const;
    void speak(const Dialect &wanted);
    // What the user's options ask for, and so what a file starts in.
    [[nodiscard]] const Dialect &first_dialect() const { return first_dialect_; }
    [[nodiscard]] bool server_converts() const;
    // Everything is printed in UTF-8, so the connection speaks it, if the server can convert.
    void prefer_utf8();
    // Where the server cannot convert, the bytes of an answer that are not UTF-8 are replaced.
    void insist_on_utf8();
    // The text in the encoding that the connection speaks.
    std::string converted(const std::string &text, const std::string &encoding);

private:
    [[nodiscard]] std::string reported(const char *parameter) const;
    std::shared_ptr<pg_result> send(const std::string &sql,
                                    const std::vector<std::string> &parameters);
    std::shared_ptr<pg_result> checked(pg_result *raw_result);

    std::unique_ptr<pg_conn, void (*)(pg_conn *)> connection_;
    std::unique_ptr<pg_cancel, void (*)(pg_cancel *)> cancel_;
    Dialect first_dialect_;
    bool mends_utf8_ = false;
};

} // namespace margin::cli
