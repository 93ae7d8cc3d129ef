#include "shim/request/known_classes.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "parser/parse_node.h"
#include "utils/builtins.h"

#include "shim/base/privileges.h"
#include "shim/statement/pin_lookup.h"
#include "shim/statement/sample.h"

static int by_class_and_calls(const ListCell *left, const ListCell *right) {
    const Stored *one = lfirst(left);
    const Stored *other = lfirst(right);

    return memcmp(&one->key.class_, &other->key.class_, sizeof one->key.class_)
               ?: (one->variant.calls < other->variant.calls) -
                      (one->variant.calls > other->variant.calls);
}

static int by_key(const void *left, const void *right) {
    return memcmp(&((KnownClass *)lfirst((const ListCell *)left))->key,
                  &((KnownClass *)lfirst((const ListCell *)right))->key, sizeof(MarginClassKey));
}

static KnownClass *new_class(KnownClass known) {
    return memcpy(palloc(sizeof known), &known, sizeof known);
}

/* A text that has lost its constants gets a parameter for each, as in pg_stat_statements. */
static const char *readable_text(const Texts *texts) {
    const char *text = texts->of[MARGIN_TEXT_QUERY];
    StringInfo out = makeStringInfo();
    bool is_quoted = false;
    long last = 0;

    if (sample_is_repeatable(texts) || strchr(text, '\'') != NULL)
        return text;
    for (const char *at = text; (at = strchr(at, '$')) != NULL; at++)
        last = Max(last, strtol(at + 1, NULL, 10));
    for (const char *at = text; *at != '\0'; at++) {
        is_quoted ^= *at == '"';
        if (*at == '?' && !is_quoted)
            appendStringInfo(out, "$%ld", ++last);
        else
            appendStringInfoChar(out, *at);
    }
    return out->data;
}

typedef struct Listing {
    const MarginPinLookup *like; /* NULL: any */
    List *classes;
} Listing;

static void list_class(Locked *locked, void *context) {
    Listing *listing = context;
    const MarginClass *class_ = &locked->class_->class_;

    if (class_->calls + class_->checks > 0 &&
        (listing->like == NULL || margin_is_alike(&class_->lookup, listing->like)))
        listing->classes =
            lappend(listing->classes, new_class((KnownClass){locked->class_->key, true, *class_}));
}

static List *list_classes(const StoreFilter *filter, const MarginPinLookup *like) {
    Listing listing = {like, NIL};

    store_each_class(filter, list_class, &listing);
    return listing.classes;
}

List *known_classes_like(Oid dbid, const MarginPinLookup *lookup) {
    return list_classes(&(StoreFilter){.dbid = dbid}, lookup);
}

/* A class that has only run long has no variant. */
List *known_classes_in_store(const StoreFilter *filter) {
    List *classes = list_classes(filter, NULL);
    ListCell *cell;

    if (classes == NIL)
        return NIL;
    qsort(classes->elements, classes->length, sizeof(ListCell), by_key);

    List *variants = store_copy(filter);

    list_sort(variants, by_class_and_calls);
    foreach (cell, variants) {
        const Stored *stored = lfirst(cell);
        const char *text = readable_text(&stored->texts);
        const ListCell *found = bsearch(&(ListCell){&(KnownClass){stored->key.class_}},
                                        classes->elements, classes->length, sizeof *found, by_key);
        KnownClass *known = found != NULL ? lfirst(found) : NULL;

        if (known == NULL)
            continue;
        known->variants = lappend(known->variants, lfirst(cell));
        known->text = known->text ?: text[0] != '\0' ? text : NULL;
    }
    return classes;
}

/* Its text goes before the store's, which may have lost its constants. */
static List *with_text(List *classes, const StoreFilter *filter, Oid userid, const char *text) {
    bool is_stored = false;
    ListCell *cell;

    foreach (cell, classes) {
        KnownClass *known = lfirst(cell);

        if (known->key.userid == userid) {
            known->text = text;
            is_stored = true;
        }
    }
    if (is_stored || (OidIsValid(filter->userid) && userid != filter->userid))
        return classes;
    return lappend(classes, new_class((KnownClass){
                                {MyDatabaseId, userid, userid, 0, filter->queryid}, .text = text}));
}

/* The owner of its schema can make the name mean another view, which a superuser must not run. By
 * now the view is locked, and the statement is not parsed again. */
static Node *require_extensions_view(ParseState *state, ColumnRef *unused) {
    const Oid view = linitial_node(RangeTblEntry, state->p_rtable)->relid;

    if (getExtensionOfObject(RelationRelationId, view) !=
        get_extension_oid("pg_stat_statements", false))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"pg_stat_statements\" is not the view of that extension"));
    return NULL;
}

static void watch_parser(ParseState *state, void *unused) {
    state->p_pre_columnref_hook = require_extensions_view;
}

/* It writes "interval $1", which is no SQL. */
static List *with_counted_statements(List *classes, const StoreFilter *filter) {
    MemoryContext caller = CurrentMemoryContext;

    if (!OidIsValid(get_extension_oid("pg_stat_statements", true)) ||
        GetConfigOption("pg_stat_statements.max", true, false) == NULL)
        return classes;
    SPI_connect();
    SPI_execute("SELECT extnamespace::pg_catalog.regnamespace FROM pg_catalog.pg_extension "
                "WHERE extname OPERATOR(pg_catalog.=) 'pg_stat_statements'",
                true, 1);
    SPI_execute_extended(
        psprintf("SELECT userid, pg_catalog.regexp_replace(query, "
                 "E'\\\\m(interval|date|time|timestamp|timestamptz)\\\\s+(\\\\$\\\\d+)', "
                 "E'\\\\2::\\\\1', 'gi') "
                 "FROM %s.pg_stat_statements "
                 "WHERE dbid OPERATOR(pg_catalog.=) '%u' AND query IS NOT NULL "
                 "AND queryid OPERATOR(pg_catalog.=) '" INT64_FORMAT "'",
                 SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1), MyDatabaseId,
                 (int64)filter->queryid),
        &(SPIExecuteOptions){.params = &(ParamListInfoData){.parserSetup = watch_parser},
                             .read_only = true});
    MemoryContextSwitchTo(caller);
    for (uint64 i = 0; i < SPI_processed; i++)
        classes = with_text(classes, filter,
                            atooid(SPI_getvalue(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, 1)),
                            SPI_getvalue(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, 2));
    SPI_finish();
    return classes;
}

List *known_classes(const StoreFilter *filter) {
    List *classes = known_classes_in_store(filter);

    return filter->queryid != 0 ? with_counted_statements(classes, filter) : classes;
}

bool known_is_under_pin(const KnownClass *known, const Stored *variant) {
    ListCell *cell;

    foreach (cell, variant->key.is_pin || variant->class_.pins == 0 ? NIL : known->variants) {
        const Stored *pin = lfirst(cell);

        if (pin->key.is_pin &&
            (pin->key.variant == variant->key.variant ||
             (pin->variant.constants != 0 && pin->variant.constants == variant->variant.constants)))
            return true;
    }
    return false;
}

Replay known_replay(const KnownClass *known) {
    return (Replay){
        .userid = known->key.userid, .text = known->text, .cursor_options = CURSOR_OPT_PARALLEL_OK};
}

MarginVariantKey known_key(const KnownClass *known, const MarginVariantKey *replayed) {
    MarginVariantKey key = {known->key, replayed->variant};
    MarginMemory memory;

    if (known->is_stored)
        return key;
    store_recall(replayed, &memory);
    key.class_.tables = replayed->class_.tables;
    /* The text has followed a pin that it got under another query id. */
    return memory.class_.pinned_variant != 0 ? *replayed : key;
}
