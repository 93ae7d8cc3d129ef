#pragma once

#include "cli/sql/statement.h"

#include <vector>

namespace margin::cli {

// A statement's words in lower case and its punctuation, with '' for anything quoted.
using Tokens = std::vector<std::string>;

Statement::Kind kind_of(const Tokens &tokens);

// Empty unless the statement has one of the plain forms that name a single parameter.
std::string parameter_changed_by(const Tokens &tokens);

bool is_followed_by_copy_data(const Tokens &tokens);

// Whether a semicolon after these tokens is inside a rule's actions or a BEGIN ATOMIC body.
bool has_open_body(const Tokens &tokens);

} // namespace margin::cli
