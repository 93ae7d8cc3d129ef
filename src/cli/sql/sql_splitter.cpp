#include "cli/sql/sql_splitter.h"

#include "cli/base/text.h"
#include "cli/sql/statement_kind.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <libpq-fe.h>
#include <regex>
#include <utility>

namespace margin::cli {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr size_t not_found = std::string_view::npos;

bool is_space(char c) {
    return std::isspace(static_cast<unsigned char>(c)) != 0;
}
bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool starts_word(char c) {
    const auto byte = static_cast<unsigned char>(c);
    return std::isalpha(byte) != 0 || c == '_' || byte >= 0x80;
}

// "-- name: x" is how yesql, sqlc and their like spell it. A row of dashes names nothing.
std::string_view name_in(std::string_view comment) {
    constexpr std::string_view label = "name:";
    std::string_view name = trimmed(comment, "-=*# \t");
    if (name.substr(0, label.size()) == label)
        name = trimmed(name.substr(label.size()));
    return name;
}

// The backslash commands that send the statement before them, as a semicolon does.
bool sends_statement(std::string_view word) {
    return word == "\\g" || word == "\\gx" || word == "\\gset" || word == "\\gexec" ||
           word == "\\watch" || word == "\\crosstabview";
}

bool drops_statement(std::string_view word) {
    return word == "\\r" || word == "\\reset" || word == "\\gdesc";
}

class Splitter {
public:
    using Take = std::function<Dialect(const Statement &)>;

    Splitter(std::string_view script, const Dialect &dialect, Take take)
        : rest_(script), take_(std::move(take)) {
        adopt(dialect);
    }

    void split() && {
        while (!rest_.empty())
            read_next();
        end_statement();
    }

private:
    void adopt(const Dialect &dialect) {
        dialect_ = dialect;
        encoding_ = pg_char_to_encoding(dialect.encoding.c_str());
    }

    void hand_over(Statement statement) {
        statement.dialect = dialect_;
        adopt(take_(statement));
    }

    void read_next() {
        if (!started() && at(byte_order_mark))
            consume(byte_order_mark.size());
        else if (is_space(rest_.front()))
            keep_if_started(1);
        else if (at("--"))
            read_line_comment();
        else if (at("/*"))
            read_block_comment();
        else if (at(";") || at("\\;"))
            read_semicolon();
        else if (at("\\"))
            read_backslash_command();
        else
            read_token();
    }

    void read_line_comment() {
        const size_t length = line_length();
        if (!started() && line_ > previous_end_line_) {
            const std::string_view name = name_in(rest_.substr(0, length));
            if (!name.empty() || line_ > comment_line_ + 1)
                comment_name_ = name;
            comment_line_ = line_;
        }
        keep_if_started(length);
    }

    void read_block_comment() {
        size_t length = 2;
        int depth = 1;
        while (depth > 0 && length < rest_.size()) {
            const std::string_view pair = rest_.substr(length, 2);
            const int change = static_cast<int>(pair == "/*") - static_cast<int>(pair == "*/");
            depth += change;
            length += change == 0 ? 1 : 2;
        }
        if (depth > 0)
            keep_token(length, "/*"); // the server says that it is unterminated
        else if (at("/*+"))
            keep(length); // a pg_hint_plan hint belongs to its statement
        else
            keep_if_started(length);
    }

    void read_semicolon() {
        if (at("\\"))
            consume(1);
        if (has_open_body(tokens_)) {
            keep_token(1, ";");
            return;
        }
        consume(1);
        const bool data_follows = is_followed_by_copy_data(tokens_);
        end_statement();
        if (data_follows)
            skip_copy_data();
    }

    // Up to the next backslash that is not quoted.
    [[nodiscard]] size_t command_length() const {
        char quote = 0;
        size_t length = 1;
        for (const size_t end = line_length();
             length < end && (rest_[length] != '\\' || quote != 0);
             length += character_length(rest_, length)) {
            const char next = rest_[length];
            if (next == '\\' && quote == '\'')
                ++length;
            else if (next == quote)
                quote = 0;
            else if (quote == 0 && (next == '\'' || next == '"' || next == '`'))
                quote = next;
        }
        return std::min(length, line_length());
    }

    void read_backslash_command() {
        static const std::regex from_stdin(R"(\sfrom\s+stdin)", std::regex::icase);
        const std::string word =
            lower_case(rest_.substr(0, std::min(rest_.find_first_of(" \t(\\", 1), line_length())));
        Statement command;
        command.kind = Statement::Kind::backslash_command;
        command.line = line_;
        command.text =
            trimmed(consume(word == "\\copy" || at("\\!") ? line_length() : command_length()));
        if (at("\\\\"))
            consume(2);
        previous_end_line_ = line_;
        if (drops_statement(word))
            tokens_.clear();
        if (sends_statement(word) || drops_statement(word))
            end_statement();
        if (word == "\\copy" && std::regex_search(command.text, from_stdin))
            skip_copy_data();
        if (word == "\\q" || word == "\\quit")
            rest_ = {};
        else if (command.text != "\\g")
            hand_over(std::move(command));
    }

    void skip_copy_data() {
        while (!rest_.empty() && consume(line_length()) != "\\.")
            consume(1);
    }

    void read_token() {
        if (at("'") || at("\"")) {
            keep_token(quoted_length(0, at("'") && !dialect_.standard_strings), "''");
        } else if (at("E'") || at("e'")) {
            keep_token(quoted_length(1, true), "''");
        } else if (const size_t length = dollar_quoted_length(); length > 0) {
            keep_token(length, "''");
        } else {
            const size_t word = starts_word(rest_.front()) ? word_end(0, true) : 1;
            keep_token(word, lower_case(rest_.substr(0, word)));
        }
    }

    // In SJIS and the other encodings that only clients use, a character's later bytes can look
    // like ASCII. None is under '0', so a broken character hides no quote, comment or line end.
    [[nodiscard]] size_t character_length(std::string_view text, size_t start) const {
        if (start >= text.size() || pg_valid_server_encoding_id(encoding_) != 0)
            return 1;
        std::array<char, 3> first_bytes{}; // PQmblen reads two in GB18030
        text.copy(first_bytes.data(), 2, start);
        const std::string_view character =
            text.substr(start, static_cast<size_t>(PQmblen(first_bytes.data(), encoding_)));
        size_t length = 1;
        while (length < character.size() && static_cast<unsigned char>(character[length]) >= '0')
            ++length;
        return length;
    }

    [[nodiscard]] std::string lower_case(std::string_view word) const {
        std::string lower(word);
        for (size_t i = 0; i < word.size(); i += character_length(word, i))
            lower[i] = static_cast<char>(std::tolower(static_cast<unsigned char>(word[i])));
        return lower;
    }

    [[nodiscard]] size_t word_end(size_t end, bool with_dollars) const {
        while (end < rest_.size() && (starts_word(rest_[end]) || is_digit(rest_[end]) ||
                                      (with_dollars && rest_[end] == '$')))
            end += character_length(rest_, end);
        return end;
    }

    [[nodiscard]] size_t quoted_length(size_t opening, bool backslash_escapes) const {
        const char quote = rest_[opening];
        for (size_t i = opening + 1; i < rest_.size(); i += character_length(rest_, i)) {
            const bool doubled = rest_[i] == quote && i + 1 < rest_.size() && rest_[i + 1] == quote;
            if (doubled || (backslash_escapes && rest_[i] == '\\'))
                ++i;
            else if (rest_[i] == quote)
                return i + 1;
        }
        return rest_.size();
    }

    [[nodiscard]] size_t dollar_quoted_length() const {
        if (!at("$") || rest_.size() < 2 || is_digit(rest_[1]))
            return 0;
        const size_t tag_end = word_end(1, false);
        if (rest_.substr(tag_end, 1) != "$")
            return 0;
        const std::string_view tag = rest_.substr(0, tag_end + 1);
        const size_t closing = rest_.find(tag, tag.size());
        return closing == not_found ? rest_.size() : closing + tag.size();
    }

    [[nodiscard]] size_t line_length() const {
        return std::min(rest_.find_first_of("\r\n"), rest_.size());
    }

    [[nodiscard]] bool at(std::string_view text) const {
        return rest_.substr(0, text.size()) == text;
    }

    [[nodiscard]] bool started() const { return !current_.text.empty(); }

    std::string_view consume(size_t length) {
        const std::string_view taken = rest_.substr(0, length);
        for (size_t i = 0; i < taken.size(); ++i)
            if (taken[i] == '\n' || (taken[i] == '\r' && rest_.substr(i + 1, 1) != "\n"))
                ++line_;
        rest_.remove_prefix(taken.size());
        return taken;
    }

    void keep(size_t length) {
        if (!started()) {
            current_.line = line_;
            if (comment_line_ + 1 == line_)
                current_.name = std::exchange(comment_name_, {});
        }
        current_.text += consume(length);
    }

    void keep_if_started(size_t length) {
        if (started())
            keep(length);
        else
            consume(length);
    }

    void keep_token(size_t length, std::string token) {
        keep(length);
        tokens_.push_back(std::move(token));
        length_to_last_token_ = current_.text.size();
    }

    void end_statement() {
        if (!tokens_.empty()) {
            current_.text.resize(length_to_last_token_);
            current_.kind = kind_of(tokens_);
            current_.parameter = parameter_changed_by(tokens_);
            hand_over(std::move(current_));
        }
        current_ = {};
        tokens_.clear();
        previous_end_line_ = line_;
    }

    std::string_view rest_;
    Take take_;
    Dialect dialect_;
    int encoding_ = 0;
    int line_ = 1;
    int previous_end_line_ = 0;
    std::string_view comment_name_;
    int comment_line_ = 0;
    Statement current_;
    Tokens tokens_;
    size_t length_to_last_token_ = 0;
};

} // namespace

void split_sql(std::string_view script, const Dialect &dialect,
               const std::function<Dialect(const Statement &)> &take) {
    Splitter(script, dialect, take).split();
}

} // namespace margin::cli
