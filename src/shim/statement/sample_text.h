/* A statement's text, made to stand without the batch, function or command that it came in. */
#pragma once

#include "shim/base/scope.h"

/* The Param nodes that refer to a function's variables or a prepared statement's parameters. */
List *sample_text_params(Query *query);
/* Where a parameter stands in a text. */
typedef struct Reference {
    const Param *param;
    int start;
    int end;
} Reference;

/* Of Reference, in the text's order. `offset` is the text's place in the source of the params. */
List *sample_text_references(const char *text, int offset, List *params);
/* The statement's own text, with $n for each of the params. Cut once it is past most_bytes. */
char *sample_text_as_written(TextRange range, List *params, int most_bytes);
/* False for a PL/pgSQL expression or assignment, and for an SQL-standard body, which has no text.
 */
bool sample_text_is_statement(const char *text);
/* SQL for a rewritten query, or NULL if it is not a SELECT that can be written out again. */
char *sample_text_deparsed(const Query *query);
