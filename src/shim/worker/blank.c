#include "shim/worker/blank.h"

#include "common/keywords.h"
#include "parser/scanner.h"

#include "shim/planner/query_id.h"
#include "shim/planner/values.h"

/* A number that is no constant is a column's position or a type's length. */
#define LONGEST_BARE_NUMBER 4

typedef struct Blanking {
    const char *text;
    MemoryContext context;
    uint64 queryid;
    char *blank;
} Blanking;

/* NULL takes the type that a string would, but cannot follow a type's name. */
static const char *string_of_type(Oid type) {
    switch (type) {
    case DATEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return "'epoch'";
    case TIMEOID:
    case TIMETZOID:
        return "'allballs'";
    case INTERVALOID:
    case JSONOID:
    case JSONBOID:
        return "'0'";
    default:
        return "NULL";
    }
}

static const Const *literal_at(const List *literals, int location) {
    ListCell *cell;

    foreach (cell, literals)
        if (lfirst_node(Const, cell)->location == location)
            return lfirst(cell);
    return NULL;
}

static bool is_string(const char *token) {
    return token[0] == '\'' || (token[0] == '$' && !isdigit((unsigned char)token[1])) ||
           (strlen(token) > 1 && token[0] != '"' && token[strlen(token) - 1] == '\'');
}

/* A negative number's constant is at its sign. */
static const char *blank_token(const char *token, const Const *literal, const Const *signed_) {
    if (is_string(token))
        return strchr("bBxX", token[0]) != NULL ? "B'0'"
               : literal != NULL                ? string_of_type(literal->consttype)
                                                : "NULL";
    if (isdigit((unsigned char)token[token[0] == '.'])) {
        const Const *number = literal ?: signed_;

        if (number == NULL)
            return strlen(token) <= LONGEST_BARE_NUMBER ? token : "1";
        return number->consttype == INT4OID   ? "1"
               : number->consttype == INT8OID ? "10000000000"
                                              : "1.0";
    }
    return literal != NULL && pg_strcasecmp(token, "false") == 0 ? "true" : token;
}

/* A comment between two tokens becomes a space. */
static char *blank_text(const char *text, const List *literals) {
    StringInfo out = makeStringInfo();
    core_yy_extra_type extra;
    core_yyscan_t scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
    core_YYSTYPE value;
    YYLTYPE location;
    const Const *signed_ = NULL;
    int end = 0;

    extra.escape_string_warning = false;
    while (core_yylex(&value, &location, scanner) != 0) {
        const char *token = extra.scanbuf + location; /* flex ends it with a zero */
        const Const *literal = literal_at(literals, location);

        appendStringInfo(out, "%s%s", location > end && out->len > 0 ? " " : "",
                         blank_token(token, literal, signed_));
        signed_ = token[0] == '-' ? literal : token[0] == '(' ? signed_ : NULL;
        end = location + (int)strlen(token);
    }
    scanner_finish(scanner);
    return out->data;
}

static void read_statement(Inspection *inspection, void *argument) {
    Blanking *blanking = argument;
    Query *query = inspection->statement.query;

    blanking->queryid =
        query->queryId != 0 ? (uint64)query->queryId : query_id_of(query, blanking->text);
    blanking->blank =
        MemoryContextStrdup(blanking->context, blank_text(blanking->text, literals_of(query)));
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

    Blanking blanked = {replay->text = original.blank, CurrentMemoryContext};

    return replay_run(replay, read_statement, &blanked) == NULL &&
           blanked.queryid == original.queryid;
}
