#include "cli/sql/statement_kind.h"

#include <algorithm>
#include <initializer_list>

namespace margin::cli {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with(const Tokens &tokens, Words words) {
    return tokens.size() >= words.size() && std::equal(words.begin(), words.end(), tokens.begin());
}

bool contains(const Tokens &tokens, Words words) {
    return std::search(tokens.begin(), tokens.end(), words.begin(), words.end()) != tokens.end();
}

bool is_one_of(const Tokens &tokens, size_t index, Words words) {
    return index < tokens.size() &&
           std::find(words.begin(), words.end(), tokens[index]) != words.end();
}

} // namespace

Statement::Kind kind_of(const Tokens &tokens) {
    using Kind = Statement::Kind;
    if (starts_with(tokens, {"select", "set_config", "("}) ||
        starts_with(tokens, {"select", "pg_catalog", ".", "set_config", "("}))
        return contains(tokens, {",", "true", ")"}) ? Kind::local_setting : Kind::setting;
    if (is_one_of(tokens, 0, {"select", "with", "values", "table", "("}) ||
        is_one_of(tokens, 0, {"insert", "update", "delete", "merge"}))
        return Kind::query;
    if (starts_with(tokens, {"set", "local"}) || starts_with(tokens, {"set", "transaction"}))
        return Kind::local_setting;
    if (is_one_of(tokens, 0, {"set", "reset"}))
        return Kind::setting;
    if (starts_with(tokens, {"discard", "all"}))
        return Kind::discard_all;
    if (is_one_of(tokens, 0, {"begin", "start"}))
        return Kind::begin;
    if (is_one_of(tokens, 0, {"commit", "end"}))
        return Kind::commit;
    if (is_one_of(tokens, 0, {"rollback", "abort"}) && !contains(tokens, {"to"}))
        return Kind::rollback;
    return Kind::other;
}

std::string parameter_changed_by(const Tokens &tokens) {
    if (!is_one_of(tokens, 0, {"set", "reset"}))
        return {};
    size_t next = is_one_of(tokens, 1, {"local", "session"}) ? 2 : 1;
    std::string parameter;
    for (; next < tokens.size() && !is_one_of(tokens, next, {"=", "to"}); ++next) {
        if (tokens[next] == "''")
            return {};
        parameter += tokens[next];
    }
    return parameter;
}

bool is_followed_by_copy_data(const Tokens &tokens) {
    return starts_with(tokens, {"copy"}) && contains(tokens, {"from", "stdin"});
}

bool has_open_body(const Tokens &tokens) {
    if (!starts_with(tokens, {"create"}))
        return false;
    if (starts_with(tokens, {"create", "rule"}) ||
        starts_with(tokens, {"create", "or", "replace", "rule"}))
        return std::count(tokens.begin(), tokens.end(), "(") >
               std::count(tokens.begin(), tokens.end(), ")");
    const bool body_ended = contains(tokens, {";", "end"}) || contains(tokens, {"atomic", "end"});
    return contains(tokens, {"begin", "atomic"}) && !body_ended;
}

} // namespace margin::cli
