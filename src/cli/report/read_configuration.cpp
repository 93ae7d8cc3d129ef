#include "cli/report/read_configuration.h"

#include "cli/sql/connection.h"

namespace margin::cli {
namespace {

// Where this connection has a value of its own, only the files tell the server's.
std::string server_value(Connection &connection, const std::string &name) {
    const Row own = connection.query_row(
        "SELECT current_setting(name) AS value, boot_val || coalesce(unit, '') AS built_in,"
        " source IN ('default', 'configuration file', 'command line') AS is_servers,"
        " has_table_privilege('pg_file_settings', 'SELECT') AND"
        " has_function_privilege('pg_show_all_file_settings()', 'EXECUTE') AS reads_files"
        " FROM pg_settings WHERE name = $1",
        {name});
    if (own.flag("is_servers"))
        return own.text("value");
    if (!own.flag("reads_files"))
        return {};
    const std::vector<Row> lines =
        connection.query("SELECT lower(setting) AS value FROM pg_file_settings"
                         " WHERE lower(name) = $1 AND error IS NULL ORDER BY seqno",
                         {name});
    return lines.empty() ? own.text("built_in") : lines.back().text("value");
}

ConfiguredSetting read_setting(Connection &connection, const std::string &name) {
    ConfiguredSetting setting{server_value(connection, name), {}};
    for (const Row &row :
         connection.query("SELECT rolname, datname, lower(split_part(line, '=', 2)) AS value"
                          " FROM pg_db_role_setting CROSS JOIN unnest(setconfig) AS line"
                          " LEFT JOIN pg_roles ON pg_roles.oid = setrole"
                          " LEFT JOIN pg_database ON pg_database.oid = setdatabase"
                          " WHERE lower(split_part(line, '=', 1)) = $1"
                          " ORDER BY rolname NULLS FIRST, datname NULLS FIRST",
                          {name}))
        setting.overrides.push_back({row.text("rolname"), row.text("datname"), row.text("value")});
    return setting;
}

bool is_on(Connection &connection, const std::string &name) {
    return connection.query("SELECT FROM pg_settings WHERE name = $1 AND setting = 'off'", {name})
        .empty();
}

} // namespace

Configuration read_configuration(Connection &connection) {
    return {is_on(connection, "pg_margin.enabled"), is_on(connection, "pg_margin.keep_constants"),
            read_setting(connection, "pg_margin.mode"),
            read_setting(connection, "pg_margin.min_cost"),
            read_setting(connection, "pg_margin.min_duration")};
}

} // namespace margin::cli
