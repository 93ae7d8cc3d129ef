#include "shim/worker/blank.h"

#include "common/keywords.h"
#include "parser/scanner.h"
#include "utils/lsyscache.h"

#include "shim/statement/query_id.h"
#include "shim/statement/values.h"

/* A number that is no constant is a column's position or a type's length. */
#define LONGEST_BARE_NUMBER 4

typedef struct Blanking {
    const char *text;
    MemoryContext context;
    uint64 queryid;
    char *blanks[2]; /* by keeps_listed_numbers */
} Blanking;

typedef struct Token {
    const char *text;
    bool follows_space;
    const Const *literal; /* NULL also for a copy in GROUP BY or ORDER BY */
} Token;

static const Const *literal_at(const List *literals, int location) {
    ListCell *cell;

    foreach (cell, literals)
        if (lfirst_node(Const, cell)->location == location)
            return lfirst(cell);
    return NULL;
}

/* A negative number's constant is at its first sign. */
static List *tokens_of(const char *text, const List *literals) {
    core_yy_extra_type extra;
    core_yyscan_t scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
    core_YYSTYPE value;
    YYLTYPE location;
    List *tokens = NIL;
    const Const *signed_ = NULL;
    int end = 0;

    extra.escape_string_warning = false;
    while (core_yylex(&value, &location, scanner) != 0) {
        Token *token = palloc(sizeof *token);

        /* flex ends it with a zero */
        *token = (Token){pstrdup(extra.scanbuf + location), location > end,
                         literal_at(literals, location) ?: signed_};
        signed_ = strchr("-(", token->text[0]) != NULL ? token->literal : NULL;
        end = location + (int)strlen(token->text);
        tokens = lappend(tokens, token);
    }
    scanner_finish(scanner);
    return tokens;
}

static bool is_string(const char *token) {
    return token[0] == '\'' || (token[0] == '$' && !isdigit((unsigned char)token[1])) ||
           (strlen(token) > 1 && token[0] != '"' && token[strlen(token) - 1] == '\'');
}

static bool is_number(const char *token) {
    return isdigit((unsigned char)token[token[0] == '.']);
}

/* NULL takes the type that a string would, but cannot follow a type's name. */
static const char *string_of_type(Oid type, int serial) {
    char category;
    bool is_preferred;

    get_type_category_preferred(type, &category, &is_preferred);
    switch (type) {
    case DATEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return "'epoch'";
    case TIMEOID:
    case TIMETZOID:
        return "'allballs'";
    case UUIDOID:
        return psprintf("'%032d'", serial);
    case INETOID:
    case CIDROID:
        return "'0.0.0.0/0'";
    case BOOLOID:
        return "'t'";
    case POINTOID:
        return "'0,0'";
    case BOXOID:
        return "'0,0,0,0'";
    default:
        return category == TYPCATEGORY_STRING || type == BYTEAOID || type == INTERVALOID ||
                       type == JSONOID || type == JSONBOID || type == NUMERICOID
                   ? psprintf("'%d'", serial)
                   : "NULL";
    }
}

static const char *number_of_type(Oid type, int serial) {
    return psprintf(type == INT4OID ? "%d" : type == INT8OID ? "1%010d" : "%d.0", serial);
}

/* Equal tokens get one dummy, and others another, since the parser merges equal expressions. */
static const Token *first_like(const List *tokens, const Token *token, int *serial) {
    ListCell *cell;

    *serial = 1;
    foreach (cell, tokens) {
        const Token *other = lfirst(cell);

        if (other->literal != NULL && strcmp(other->text, token->text) == 0)
            return other;
        *serial += other->literal != NULL;
    }
    return NULL;
}

static const char *blank_token(const List *tokens, int place, bool keeps_listed_numbers) {
    const Token *token = list_nth(tokens, place);
    const char *before = place > 0 ? ((const Token *)list_nth(tokens, place - 1))->text : "";
    int serial;

    if (!is_string(token->text) && !is_number(token->text))
        return token->literal != NULL && pg_strcasecmp(token->text, "false") == 0 ? "true"
                                                                                  : token->text;

    const Token *like = first_like(tokens, token, &serial);
    const Const *literal = token->literal ?: like != NULL ? like->literal : NULL;

    if (is_string(token->text))
        return strchr("bBxX", token->text[0]) != NULL ? "B'0'"
               : literal != NULL                      ? string_of_type(literal->consttype, serial)
                                                      : "NULL";

    const bool is_listed =
        strcmp(before, ",") == 0 || strcmp(before, "(") == 0 || strcmp(before, "[") == 0;

    if (token->literal == NULL && strlen(token->text) <= LONGEST_BARE_NUMBER &&
        (pg_strcasecmp(before, "by") == 0 || (is_listed && (keeps_listed_numbers || like == NULL))))
        return token->text;
    return number_of_type(literal != NULL ? literal->consttype : INT4OID, serial);
}

/* A comment between two tokens becomes a space. */
static char *blank_text(const List *tokens, bool keeps_listed_numbers) {
    StringInfo out = makeStringInfo();

    for (int i = 0; i < list_length(tokens); i++) {
        CHECK_FOR_INTERRUPTS();
        appendStringInfo(out, "%s%s",
                         i > 0 && ((const Token *)list_nth(tokens, i))->follows_space ? " " : "",
                         blank_token(tokens, i, keeps_listed_numbers));
    }
    return out->data;
}

static void read_statement(Inspection *inspection, void *argument) {
    Blanking *blanking = argument;
    Query *query = inspection->statement.query;

    blanking->queryid =
        query->queryId != 0 ? (uint64)query->queryId : query_id_of(query, blanking->text);

    const List *tokens =
        blanking->context != NULL ? tokens_of(blanking->text, literals_of(query)) : NIL;

    for (size_t i = 0; tokens != NIL && i < lengthof(blanking->blanks); i++)
        blanking->blanks[i] = MemoryContextStrdup(blanking->context, blank_text(tokens, i != 0));
}

static List *without_custom_settings(const List *settings) {
    List *kept = NIL;

    for (int i = 0; i + 1 < list_length(settings); i += 2)
        if (strchr(list_nth(settings, i), '.') == NULL)
            kept = lappend(lappend(kept, list_nth(settings, i)), list_nth(settings, i + 1));
    return kept;
}

bool blank_statement(Replay *replay) {
    Blanking original = {replay->text, CurrentMemoryContext};
    ListCell *cell;

    replay->only_reads = true;
    replay->settings = without_custom_settings(replay->settings);
    foreach (cell, replay->parameters)
        lfirst(cell) = NULL;
    if (replay_run(replay, read_statement, &original) != NULL)
        return false;
    /* Only the query id tells whether the 2 of "a, 2" is a position or a copy of a constant. */
    for (size_t i = 0; i < lengthof(original.blanks); i++) {
        Blanking blanked = {replay->text = original.blanks[i]};

        if (replay_run(replay, read_statement, &blanked) == NULL &&
            blanked.queryid == original.queryid)
            return true;
    }
    return false;
}
