// Takes the constants out of stored texts.
// PostgreSQL's scanner cannot do this: it raises errors, on a clipped text for one, and depends on
// the session's settings and encoding. These texts are read under a lock, from any database, and by
// the postmaster. Where a text can be read in two ways, the rest of it is dropped.
#include <cstddef>

#include "border/constants.h"
#include "border/store.h"

#include <algorithm>
#include <cstring>
#include <string_view>

namespace margin {
namespace {

using Text = std::string_view;

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

char lower(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

// In every encoding that a server can have, all the bytes of a wide character are over 127.
bool is_letter(char c) {
    return (lower(c) >= 'a' && lower(c) <= 'z') || c == '_' || static_cast<unsigned char>(c) > 127;
}

bool is_word(Text text, Text word) {
    return std::equal(text.begin(), text.end(), word.begin(), word.end(),
                      [](char left, char right) { return lower(left) == right; });
}

bool starts_with(Text text, Text start) {
    return text.substr(0, start.size()) == start;
}

char at(Text text, size_t place) {
    return place < text.size() ? text[place] : '\0';
}

// Each of these gives the length of what the text starts with: all of it, if that has no end.

size_t length_through(Text text, Text end, size_t from) {
    const size_t place = text.find(end, from);
    return place == Text::npos ? text.size() : place + end.size();
}

size_t word_length(Text text) {
    size_t length = 1;
    while (is_letter(at(text, length)) || is_digit(at(text, length)) || at(text, length) == '$')
        length++;
    return length;
}

size_t number_length(Text text) {
    size_t length = 1;
    for (char c = at(text, 1); is_letter(c) || is_digit(c) || c == '.' ||
                               ((c == '+' || c == '-') && lower(text[length - 1]) == 'e' &&
                                is_digit(at(text, length + 1)));
         c = at(text, length))
        length++;
    return length;
}

// Whether \' ends a plain string depends on standard_conforming_strings.
size_t string_length(Text text, size_t quote, bool has_escapes) {
    for (size_t i = quote + 1; i < text.size(); i++) {
        if (text[i] == '\\' && at(text, i + 1) == '\'' && !has_escapes)
            break;
        if (text[i] == '\'' && at(text, i + 1) != '\'')
            return i + 1;
        if (text[i] == '\'' || text[i] == '\\')
            i++;
    }
    return text.size();
}

size_t comment_length(Text text) {
    if (text[0] == '-')
        return std::min(text.find_first_of("\r\n"), text.size());
    size_t length = 2;
    for (int depth = 1; depth > 0 && length < text.size();) {
        const Text pair = text.substr(length, 2);
        depth += pair == "/*" ? 1 : pair == "*/" ? -1 : 0;
        length += pair == "/*" || pair == "*/" ? 2 : 1;
    }
    return length;
}

struct Token {
    size_t length;
    char replacement; // 0 if it is kept
};

Token dollar_token(Text text) {
    size_t tag = 1;
    if (is_digit(at(text, 1))) {
        while (is_digit(at(text, tag)))
            tag++;
        return {tag, 0};
    }
    while (is_letter(at(text, tag)) || is_digit(at(text, tag)))
        tag++;
    if (at(text, tag) != '$')
        return {1, 0};
    return {length_through(text, text.substr(0, tag + 1), tag + 1), '?'};
}

Token word_token(Text text, Text previous_word) {
    const Text word = text.substr(0, word_length(text));
    if (at(text, 1) == '\'' && Text("benx").find(lower(text[0])) != Text::npos)
        return {string_length(text, 1, lower(text[0]) == 'e'), '?'};
    if (is_word(text.substr(0, 3), "u&'"))
        return {string_length(text, 2, false), '?'};
    const bool is_boolean = (is_word(word, "true") || is_word(word, "false")) &&
                            !is_word(previous_word, "is") && !is_word(previous_word, "not");
    return {word.size(), is_boolean ? '?' : '\0'};
}

Token sql_token(Text text, Text previous_word) {
    if (text[0] == '\'')
        return {string_length(text, 0, false), '?'};
    if (text[0] == '"')
        return {length_through(text, "\"", 1), 0};
    if (text[0] == '$')
        return dollar_token(text);
    if (starts_with(text, "--") || starts_with(text, "/*"))
        return {comment_length(text), ' '};
    if (is_digit(text[0]) || (text[0] == '.' && is_digit(at(text, 1))))
        return {number_length(text), '?'};
    return is_letter(text[0]) ? word_token(text, previous_word) : Token{1, 0};
}

// EXPLAIN writes expressions as SQL. Its own numbers stay, and it does not quote a CTE's name.
Token plan_token(Text text, Text previous_word) {
    if (starts_with(text, "  (cost="))
        return {length_through(text, ")", 0), 0};
    if (starts_with(text, "  CTE ") && !starts_with(text, "  CTE Scan "))
        return {length_through(text, "\n", 0), 0};
    if (is_digit(text[0]) &&
        (previous_word == "SubPlan" || previous_word == "InitPlan" || previous_word == "Planned"))
        return {number_length(text), 0};
    return sql_token(text, previous_word);
}

// out may be the text itself or come before it. Returns the end of what it wrote.
char *copy_without_constants(Text text, Token (*token_of)(Text, Text), char *out) {
    Text previous_word;
    while (!text.empty()) {
        const Token token = token_of(text, previous_word);
        const char first = text[0];
        if (token.replacement != 0)
            *out = token.replacement;
        else
            std::memmove(out, text.data(), token.length);
        const size_t written = token.replacement != 0 ? 1 : token.length;
        if (*out != ' ' && *out != '\n' && *out != ':')
            previous_word = is_letter(first) ? Text(out, written) : Text();
        out += written;
        text.remove_prefix(token.length);
    }
    return out;
}

char *copy_text(MarginText kind, Text text, char *out) {
    switch (kind) {
    case MARGIN_TEXT_QUERY:
        return copy_without_constants(text, sql_token, out);
    case MARGIN_TEXT_PLAN:
    case MARGIN_TEXT_RIVAL_PLAN:
        return copy_without_constants(text, plan_token, out);
    // These hold only names.
    case MARGIN_TEXT_PARAMETER_TYPES:
    case MARGIN_TEXT_DIFFERENCE:
    case MARGIN_TEXT_ALARM_DIFFERENCE:
    case MARGIN_TEXT_CHOICE_DIFFERENCE:
    case MARGIN_TEXT_RULES:
    case MARGIN_TEXT_HINT:
    case MARGIN_TEXT_ADVICE:
    case MARGIN_TEXT_CURE:
    case MARGIN_TEXT_CURE_FACTS:
    case MARGIN_TEXT_LAPSE:
        std::memmove(out, text.data(), text.size());
        return out + text.size();
    // A custom setting may name a tenant.
    case MARGIN_TEXT_PARAMETERS:
    case MARGIN_TEXT_SETTINGS:
    case MARGIN_TEXT_CURSOR_OPTIONS:
    case MARGIN_TEXTS:
        break;
    }
    return out;
}

} // namespace

extern "C" size_t margin_drop_constants(char *packed) {
    char *next = packed;
    char *out = packed;
    for (int kind = 0; kind < MARGIN_TEXTS; kind++) {
        const Text text = next;
        next += text.size() + 1;
        out = copy_text(static_cast<MarginText>(kind), text, out);
        *out++ = '\0';
    }
    std::fill(out, next, '\0');
    return static_cast<size_t>(out - packed);
}

} // namespace margin
