/* Reads a condition on one table as a term that an index could serve. */
#pragma once

#include "shim/base/compat.h"

#include "utils/relcache.h"

#include "border/index_advice.h"

typedef struct TermSource {
    Relation table;
    Oid parent; /* whose column numbers the terms use: the table, or a partition's ancestor */
} TermSource;

/* The table's column that the expression is, if a B-tree can hold it. Otherwise NULL. */
const Var *term_column(const TermSource *source, const Node *expression);
int term_column_number(const TermSource *source, AttrNumber column);
/* The B-tree strategy of the operator on that column, or 0 if its index would not support it. */
int term_strategy(const Var *column, Oid operator_id, Oid collation);
/* The clause's only Vars are columns of the table. */
MarginTerm term_read(const TermSource *source, Node *clause);
/* A MARGIN_FLAG as a clause, and as SQL. */
Expr *term_flag_clause(const MarginTerm *term, Var *column);
char *term_flag_text(const MarginTerm *term, const char *column);
