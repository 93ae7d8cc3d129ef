#pragma once

#include <string>
#include <vector>

// The settings that the server gives its connections, whatever the report's own connection has.
namespace margin::cli {

// From ALTER ROLE or ALTER DATABASE. An empty name stands for all.
struct Override {
    std::string role;
    std::string database;
    std::string value;
};

struct ConfiguredSetting {
    std::string server; // empty if this connection cannot tell
    std::vector<Override> overrides;

    [[nodiscard]] std::string value_for(const std::string &role, const std::string &database) const;
    [[nodiscard]] bool is_everywhere(const std::string &value) const;
    // As in "observe, but resolve for role shop".
    [[nodiscard]] std::string words() const;
};

struct Configuration {
    bool enabled = true;
    bool keeps_constants = true;
    ConfiguredSetting mode;
    ConfiguredSetting min_cost;
    ConfiguredSetting min_duration;
};

} // namespace margin::cli
