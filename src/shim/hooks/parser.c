/* The parser hook: it gives a query id to each statement that we may watch, before it is rewritten,
 * so that the id is the one that pg_stat_statements would show. */
#include "shim/hooks/hooks.h"

#include "parser/analyze.h"

#include "shim/hooks/dump.h"
#include "shim/statement/key_lookup.h"
#include "shim/statement/query_id.h"
#include "shim/statement/statement.h"

static post_parse_analyze_hook_type next_hook;

static pg_attribute_hot void on_analyzed(ParseState *state, Query *query, JumbleState *jumble) {
    if (jumble == NULL && query->queryId == 0 && compute_query_id != COMPUTE_QUERY_ID_OFF &&
        query->commandType != CMD_UTILITY && !statement_has_one_plan(query) &&
        key_lookup_of(query, NULL) != KEY_LOOKUP)
        query->queryId = query_id_of(query, state->p_sourcetext);
    dump_note_table_list(query, state->p_sourcetext);
    if (next_hook != NULL)
        next_hook(state, query, jumble);
}

void parser_install_hooks(void) {
    next_hook = post_parse_analyze_hook;
    post_parse_analyze_hook = on_analyzed;
}
