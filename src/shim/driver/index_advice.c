#include "shim/driver/index_advice.h"

#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "shim/planner/imagined_index.h"
#include "shim/planner/terms.h"

#define MAX_INDEXES 3

static char *column_name(Oid table, int column) {
    return get_attname(table, (AttrNumber)column, false);
}

/* It holds names only, and never a value from the statement. */
static char *definition_of(Oid table, const MarginIndex *index) {
    StringInfoData out;

    initStringInfo(&out);
    for (int i = 0; i < index->key_count; i++) {
        const MarginKey *key = &index->keys[i];

        appendStringInfo(&out, "%s%s%s", i > 0 ? ", " : "(",
                         quote_identifier(column_name(table, key->column)),
                         key->descending ? " DESC" : "");
        if (key->nulls_first != key->descending)
            appendStringInfoString(&out, key->nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
    appendStringInfoChar(&out, ')');
    for (int i = 0; i < index->predicate_count; i++) {
        const MarginTerm *term = &index->predicate[i];

        appendStringInfo(&out, " %s %s", i > 0 ? "AND" : "WHERE",
                         term_flag_text(term, quote_identifier(column_name(table, term->column))));
    }
    return out.data;
}

/* With a name, and one that is free, the command can be repeated. */
static const char *free_name(Oid table, const MarginIndex *index) {
    StringInfoData columns;

    initStringInfo(&columns);
    for (int i = 0; i < index->key_count; i++)
        appendStringInfo(&columns, "%s%s", i > 0 ? "_" : "",
                         column_name(table, index->keys[i].column));
    return quote_identifier(ChooseRelationName(get_rel_name(table), columns.data, "idx",
                                               get_rel_namespace(table), false));
}

static bool is_partitioned(Oid table) {
    return get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE;
}

static char *command_for(Oid table, const MarginIndex *index) {
    const bool concurrently =
        !is_partitioned(table) && get_rel_persistence(table) != RELPERSISTENCE_TEMP;

    return psprintf("CREATE INDEX %sIF NOT EXISTS %s ON %s %s;",
                    concurrently ? "CONCURRENTLY " : "", free_name(table, index),
                    advice_table_name(table), definition_of(table, index));
}

static Advice *advise(const Statement *statement, const MarginMissingIndex *missing) {
    const Oid table = missing->table;
    const bool chosen = imagined_index_is_chosen(statement, table, &missing->index);
    const char *caveat =
        !chosen ? " The planner would pass it over, so it would help only as a verdict's plan."
        : is_partitioned(table)
            ? " Building it blocks writes, unless each partition gets it first, with CONCURRENTLY."
            : "";
    Advice *advice = palloc(sizeof *advice);

    *advice =
        (Advice){"missing index", table,
                 psprintf("An index on %s %s would serve: read %.0f rows, needs about %.0f.%s",
                          advice_table_name(table), definition_of(table, &missing->index),
                          missing->rows_read, Max(1, missing->rows_needed), caveat),
                 chosen ? command_for(table, &missing->index) : NULL};
    return advice;
}

List *index_advice(const Statement *statement, const MarginCountedRun *runs, int run_count) {
    MarginMissingIndex missing[MAX_INDEXES];
    const int count = margin_find_missing_indexes(runs, run_count, missing, MAX_INDEXES);
    List *all = NIL;

    for (int i = 0; i < count; i++)
        all = lappend(all, advise(statement, &missing[i]));
    return all;
}
