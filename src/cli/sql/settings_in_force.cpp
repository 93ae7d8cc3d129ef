#include "cli/sql/settings_in_force.h"

#include <algorithm>

namespace margin::cli {

void SettingsInForce::apply(const Statement &statement) {
    using Kind = Statement::Kind;
    const auto drop_if = [this](auto first, auto is_over) {
        settings_.erase(std::remove_if(first, settings_.end(), is_over), settings_.end());
    };
    // As in set_config(), which may read what was set before it.
    const auto names_no_parameter = [](const Statement &one) { return one.parameter.empty(); };

    switch (statement.kind) {
    case Kind::setting:
        // Or a file with a SET before each query would replay them all for the last one.
        drop_if(std::find_if(settings_.rbegin(), settings_.rend(), names_no_parameter).base(),
                [&](const Statement &earlier) { return earlier.parameter == statement.parameter; });
        settings_.push_back(statement);
        break;
    case Kind::local_setting:
        if (in_transaction_block())
            settings_.push_back(statement);
        break;
    case Kind::discard_all:
        settings_.clear();
        break;
    case Kind::begin:
        if (!in_transaction_block())
            before_block_ = settings_;
        break;
    case Kind::commit:
        drop_if(settings_.begin(),
                [](const Statement &earlier) { return earlier.kind == Kind::local_setting; });
        before_block_.reset();
        break;
    case Kind::rollback:
        settings_ = before_block_.value_or(settings_);
        before_block_.reset();
        break;
    default:
        break;
    }
}

} // namespace margin::cli
