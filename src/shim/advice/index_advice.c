#include "shim/advice/index_advice.h"

#include "commands/defrem.h"
#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "shim/plan/index_conditions.h"
#include "shim/planner/imagined_index.h"

#define MAX_INDEXES 3

static char *column_name(Oid table, int column) {
    return get_attname(table, (AttrNumber)column, false);
}

static char *predicate_of(Oid table, const MarginIndex *index) {
    StringInfo out = makeStringInfo();

    for (int i = 0; i < index->predicate_count; i++) {
        const MarginTerm *term = &index->predicate[i];

        appendStringInfo(out, " %s %s", i > 0 ? "AND" : "WHERE",
                         term_flag_text(term, quote_identifier(column_name(table, term->column))));
    }
    return out->data;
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
    for (int i = 0; i < index->included_count; i++)
        appendStringInfo(&out, "%s%s", i > 0 ? ", " : ") INCLUDE (",
                         quote_identifier(column_name(table, index->included[i])));
    appendStringInfoChar(&out, ')');
    appendStringInfoString(&out, predicate_of(table, index));
    return out.data;
}

/* With a name, and one that is free, the command can be repeated. Where its keys' names do not say
 * all, a hash keeps it from another cure's name. */
static const char *free_name(Oid table, const MarginIndex *index) {
    const char *definition = definition_of(table, index);
    bool is_plain = index->predicate_count == 0 && index->included_count == 0;
    StringInfoData columns;

    initStringInfo(&columns);
    for (int i = 0; i < index->key_count; i++) {
        appendStringInfo(&columns, "%s%s", i > 0 ? "_" : "",
                         column_name(table, index->keys[i].column));
        is_plain &= !index->keys[i].descending && !index->keys[i].nulls_first;
    }
    table = advice_whole_table(table);

    const char *whole = psprintf("%s %s", get_rel_name(table), definition);
    const char *label =
        is_plain && strlen(get_rel_name(table)) + columns.len + strlen("__idx") < NAMEDATALEN
            ? "idx"
            : psprintf("%04x_idx",
                       hash_bytes((const unsigned char *)whole, (int)strlen(whole)) >> 16);

    return quote_identifier(ChooseRelationName(get_rel_name(table), columns.data, label,
                                               get_rel_namespace(table), false));
}

static bool is_partitioned(Oid table) {
    return get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE;
}

static char *command_for(Oid table, const MarginIndex *index) {
    const bool concurrently = !is_partitioned(table) &&
                              !OidIsValid(timescale_hypertable_of(table)) &&
                              get_rel_persistence(table) != RELPERSISTENCE_TEMP;

    return psprintf("CREATE INDEX %sIF NOT EXISTS %s ON %s %s;",
                    concurrently ? "CONCURRENTLY " : "", free_name(table, index),
                    advice_table_name(table), definition_of(table, index));
}

static int whole_column(Oid table, int column) {
    return get_attnum(advice_whole_table(table), column_name(table, column));
}

static char *keys_of(Oid table, const MarginIndex *index) {
    StringInfo out = makeStringInfo();

    for (int i = 0; i < index->key_count; i++)
        appendStringInfo(out, "%s%s%d", i > 0 ? "," : "{", index->keys[i].descending ? "-" : "",
                         whole_column(table, index->keys[i].column));
    for (int i = 0; i < index->included_count; i++)
        appendStringInfo(out, "%s,%d", i > 0 ? "" : ",0", whole_column(table, index->included[i]));
    appendStringInfoChar(out, '}');
    return out->data;
}

static Advice *advise(const MarginMissingIndex *missing, const MarginIndex *index, bool is_chosen) {
    const Oid table = missing->table;
    StringInfo text = makeStringInfo();
    Advice *advice = palloc(sizeof *advice);

    appendStringInfo(text, "An index on %s %s would serve: read %.0f rows, needs about %.0f.",
                     advice_table_name(table), definition_of(table, index), missing->rows_read,
                     Max(1, missing->rows_needed));
    if (!is_chosen)
        appendStringInfoString(
            text, " The planner would pass it over, so it would help only as a verdict's plan.");
    else if (missing->is_served)
        appendStringInfoString(text,
                               " So would one that exists, but the planner passes that over.");
    if (is_chosen && is_partitioned(table))
        appendStringInfoString(
            text,
            " Building it blocks writes, unless each partition gets it first, with CONCURRENTLY.");
    *advice = (Advice){"missing index",
                       table,
                       text->data,
                       is_chosen ? command_for(table, index) : NULL,
                       keys_of(table, index),
                       predicate_of(table, index)};
    return advice;
}

static Advice *best_advice(const Statement *statement, const MarginMissingIndex *missing,
                           bool has_other_cure) {
    const unsigned forms = margin_index_forms(missing, has_other_cure);
    MarginIndex plain = missing->index;

    plain.included_count = 0;
    if ((forms & MARGIN_PLAIN_INDEX) != 0 &&
        imagined_index_is_chosen(statement, missing->table, &plain))
        return advise(missing, &plain, true);
    if ((forms & MARGIN_COVERING_INDEX) != 0 &&
        imagined_index_is_chosen(statement, missing->table, &missing->index))
        return advise(missing, &missing->index, true);
    return missing->is_served ? NULL : advise(missing, &plain, false);
}

List *index_advice(const Statement *statement, const MarginCountedRun *runs, int run_count,
                   bool has_other_cure) {
    MarginMissingIndex missing[MAX_INDEXES];
    const int count = margin_find_missing_indexes(runs, run_count, missing, MAX_INDEXES);
    List *all = NIL;

    for (int i = 0; i < count; i++) {
        Advice *advice = best_advice(statement, &missing[i], has_other_cure);

        if (advice != NULL)
            all = lappend(all, advice);
    }
    return all;
}
