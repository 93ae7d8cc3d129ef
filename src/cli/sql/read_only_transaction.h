#pragma once

#include "cli/sql/connection.h"
#include "cli/sql/sql_splitter.h"

namespace margin::cli {

// Vetting is off, and refuses the functions that reach past a rollback, such as dblink's.
enum class Mode { vetting, off, observe, resolve };

// The only place where text from the user's file runs. It is read-only and always rolled back,
// so neither a change nor a setting outlives it.
class ReadOnlyTransaction {
public:
    // The settings are the file's SET statements. They cannot override the mode.
    ReadOnlyTransaction(Connection &connection, const std::vector<Statement> &settings, Mode mode);
    ~ReadOnlyTransaction() { connection_.roll_back(); }
    ReadOnlyTransaction(const ReadOnlyTransaction &) = delete;
    ReadOnlyTransaction(ReadOnlyTransaction &&) = delete;
    ReadOnlyTransaction &operator=(const ReadOnlyTransaction &) = delete;
    ReadOnlyTransaction &operator=(ReadOnlyTransaction &&) = delete;

    void set(const std::string &parameter, const std::string &value);

    // Milliseconds as the client sees them: planning, trials, execution and output.
    double run(const std::string &statement);

    Connection &connection() { return connection_; }

    // In which the file goes on after these settings.
    [[nodiscard]] const Dialect &file_dialect() const { return file_dialect_; }

private:
    explicit ReadOnlyTransaction(Connection &connection) : connection_(connection) {}

    void replay(const Statement &setting);

    Connection &connection_;
    Dialect file_dialect_;
};

} // namespace margin::cli
