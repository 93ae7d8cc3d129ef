#include "cli/sql/read_only_transaction.h"

#include "cli/base/text.h"

#include <chrono>

namespace margin::cli {
namespace {

const char *name_of(Mode mode) {
    if (mode <= Mode::off)
        return "off";
    return mode == Mode::observe ? "observe" : "resolve";
}

} // namespace

// Delegating makes the destructor roll back even when this body throws.
ReadOnlyTransaction::ReadOnlyTransaction(Connection &connection,
                                         const std::vector<Statement> &settings, Mode mode)
    : ReadOnlyTransaction(connection) {
    connection_.execute("BEGIN READ ONLY");
    if (mode == Mode::vetting)
        set("pg_margin.refuse_effects", "on");
    connection_.speak(connection_.first_dialect());
    for (const Statement &setting : settings) {
        replay(setting);
        if (mode == Mode::vetting) // as after RESET ALL
            set("pg_margin.refuse_effects", "on");
    }
    file_dialect_ = connection_.dialect();
    connection_.prefer_utf8();
    set("pg_margin.explain", "off");
    set("pg_margin.mode", name_of(mode));
}

// The SET that gave this one its dialect may have been overridden since, and is then not replayed.
void ReadOnlyTransaction::replay(const Statement &setting) {
    if (is_ascii(setting.text) && setting.text.find('\\') == std::string::npos) {
        run(setting.text);
        return;
    }
    const Dialect in_force = connection_.dialect();
    connection_.speak(setting.dialect);
    run(setting.text);
    if (connection_.dialect() == setting.dialect)
        connection_.speak(in_force);
}

void ReadOnlyTransaction::set(const std::string &parameter, const std::string &value) {
    connection_.execute("SET LOCAL " + parameter + " = " + value);
}

double ReadOnlyTransaction::run(const std::string &statement) {
    const auto start = std::chrono::steady_clock::now();
    connection_.execute_and_drop_rows(statement);
    const std::chrono::duration<double, std::milli> elapsed =
        std::chrono::steady_clock::now() - start;

    // Asking the server catches every spelling: SET TRANSACTION, RESET, set_config().
    if (connection_.query_row("SHOW transaction_read_only").text("transaction_read_only") != "on")
        throw SqlError("it would switch off read-only mode");
    return elapsed.count();
}

} // namespace margin::cli
