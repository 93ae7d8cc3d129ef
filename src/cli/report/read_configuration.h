#pragma once

#include "cli/report/configuration.h"

namespace margin::cli {

class Connection;

// The connection's search_path must start with pg_catalog.
Configuration read_configuration(Connection &connection);

} // namespace margin::cli
