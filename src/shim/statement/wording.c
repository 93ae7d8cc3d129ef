#include "shim/statement/wording.h"

#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/scansup.h"
#include "utils/lsyscache.h"

#include "border/constants.h"
#include "shim/statement/sample.h"
#include "shim/statement/sample_text.h"

static uint64 hash_text(const char *text, uint64 seed) {
    return hash_bytes_extended((const unsigned char *)text, (int)strlen(text), seed);
}

/* ---- What the text leaves open ---- */

static uint64 hash_name(Oid relid) {
    return hash_text(get_rel_name(relid) ?: "",
                     hash_text(get_namespace_name_or_temp(get_rel_namespace(relid)) ?: "", 0));
}

/* In "ORDER BY 2" the constant is a column. */
static uint64 hash_keys(List *keys, const Query *query) {
    uint64 hash = 0;
    ListCell *cell;

    foreach (cell, keys)
        hash = hash_text(get_sortgroupclause_tle(lfirst(cell), query->targetList)->resname ?: "",
                         hash);
    return hash;
}

/* What views and policies bring in is not the statement's own. */
static bool add_names(Node *node, void *context) {
    uint64 *hash = context;
    ListCell *cell;

    if (node == NULL)
        return false;
    if (!IsA(node, Query))
        return expression_tree_walker(node, add_names, hash);

    Query query = *(Query *)node;

    *hash += hash_keys(query.sortClause, &query) + hash_keys(query.groupClause, &query);
    foreach (cell, query.rtable) {
        const RangeTblEntry *rte = lfirst(cell);

        if (rte->rtekind == RTE_RELATION && rte->relkind != RELKIND_VIEW)
            *hash += hash_name(rte->relid);
        else if (rte->rtekind == RTE_SUBQUERY && OidIsValid(compat_expanded_view(rte)))
            *hash += hash_name(compat_expanded_view(rte));
        else if (rte->rtekind == RTE_SUBQUERY)
            add_names((Node *)rte->subquery, hash);
    }
    query.withCheckOptions = NIL;
    return query_tree_walker(&query, add_names, hash, QTW_IGNORE_RANGE_TABLE);
}

/* ---- The text ---- */

static bool starts_with_word(const char *text, const char *word) {
    const size_t length = strlen(word);

    return pg_strncasecmp(text, word, length) == 0 && !isalnum((unsigned char)text[length]) &&
           text[length] != '_';
}

/* Past the EXPLAIN or PREPARE that the statement came in, if any. */
static const char *own_start(const char *text) {
    static const char *const first_words[] = {"select", "with",   "table", "insert",
                                              "update", "delete", "merge"};

    text += strspn(text, " \t\r\n");
    if (!starts_with_word(text, "explain") && !starts_with_word(text, "prepare"))
        return text;
    for (const char *at = text + 1; *at != '\0'; at++)
        for (size_t i = 0; i < lengthof(first_words); i++)
            if ((scanner_isspace(at[-1]) || at[-1] == ')') && starts_with_word(at, first_words[i]))
                return at;
    return text;
}

/* With ? for each constant, in lower case, and without spaces. */
static char *bare_text(const Query *query, const char *source) {
    const char *written = sample_text_as_written(
        (TextRange){source, query->stmt_location, query->stmt_len}, NIL, MAX_SAMPLE_BYTES);
    char *text = memcpy(palloc0(strlen(written) + MARGIN_TEXTS), written, strlen(written));
    char *end = text;

    margin_drop_constants(text);
    for (const char *at = own_start(text); *at != '\0'; at++) {
        const bool is_sign =
            at[0] == '-' && at[1] == '?' && end > text && strchr("(,=<>", end[-1]) != NULL;

        if (!scanner_isspace(*at) && *at != ';' && !is_sign)
            *end++ = (char)pg_ascii_tolower(*at);
    }
    *end = '\0';
    return text;
}

static const char *loosened(char *text) {
    char *end = text;

    for (const char *at = text; *at != '\0'; at++) {
        const size_t digits = *at == '$' ? strspn(at + 1, "0123456789") : 0;

        *end++ = (char)(digits > 0 ? '?' : *at);
        at += digits;
        if (end - text >= 3 && memcmp(end - 3, "?,?", 3) == 0)
            end -= 2;
    }
    *end = '\0';
    return text;
}

uint64 wording_of(Query *query, const char *source, uint64 queryid) {
    char *text = bare_text(query, source);
    uint64 seed = text[0] != '\0' ? 0 : queryid; /* an SQL-standard body has no text */

    add_names((Node *)query, &seed);

    const uint32 strict = (uint32)hash_text(text, seed) | 1;

    return hash_text(loosened(text), seed) << 32 | strict;
}
