#include "cli/report/configuration.h"

#include <algorithm>

namespace margin::cli {
namespace {

constexpr size_t overrides_named = 5;

// PostgreSQL's order: a role in a database, a role, a database, all roles.
int precedence(const Override &setting) {
    return (setting.role.empty() ? 0 : 2) + (setting.database.empty() ? 0 : 1);
}

std::string words_for(const Override &setting) {
    if (precedence(setting) == 0)
        return setting.value + " for all roles";
    return setting.value + (setting.role.empty() ? "" : " for role " + setting.role) +
           (setting.database.empty() ? "" : " in database " + setting.database);
}

} // namespace

std::string ConfiguredSetting::value_for(const std::string &role,
                                         const std::string &database) const {
    const Override *closest = nullptr;
    for (const Override &setting : overrides)
        if ((setting.role.empty() || setting.role == role) &&
            (setting.database.empty() || setting.database == database) &&
            (closest == nullptr || precedence(setting) > precedence(*closest)))
            closest = &setting;
    return closest != nullptr ? closest->value : server;
}

bool ConfiguredSetting::is_everywhere(const std::string &value) const {
    return value_for({}, {}) == value &&
           std::all_of(overrides.begin(), overrides.end(),
                       [&](const Override &setting) { return setting.value == value; });
}

std::string ConfiguredSetting::words() const {
    std::string text = server.empty() ? "unknown to this connection, which has its own" : server;
    for (size_t i = 0; i < std::min(overrides.size(), overrides_named); ++i)
        text += (i == 0 ? " by default; " : ", ") + words_for(overrides[i]);
    if (overrides.size() > overrides_named)
        text += " and " + std::to_string(overrides.size() - overrides_named) + " more";
    return text;
}

} // namespace margin::cli
