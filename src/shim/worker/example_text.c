#include "shim/worker/example_text.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "shim/base/clock.h"
#include "shim/base/json_fields.h"
#include "shim/base/settings.h"
#include "shim/request/export.h"
#include "shim/request/import.h"
#include "shim/request/known_classes.h"
#include "shim/statement/sample.h"
#include "shim/statement/sample_text.h"
#include "shim/trial/silence.h"
#include "shim/trial/subtransaction.h"
#include "shim/worker/blank.h"

/* Each guess is planned, while the caller waits. */
#define GUESSING_MS 1000

typedef struct Placeholder {
    int number;
    int location;
    Oid type; /* as it is inferred */
} Placeholder;

typedef struct Reading {
    MemoryContext context;
    const char *text;
    uint64 queryid;
    int count;
    Placeholder *placeholders; /* by location */
} Reading;

static ExampleText example_text_for(Replay statement, bool is_blank) {
    const char *role = GetUserNameFromId(statement.userid, true);

    if (role == NULL || (is_blank && !blank_statement(&statement)))
        return (ExampleText){0};
    return (ExampleText){export_statement(&statement, role, is_blank), statement.text};
}

ExampleText example_text_of(const Texts *texts, Oid userid) {
    return export_has_text(texts) ? example_text_for(export_replay(texts, userid),
                                                     settings.keep_constants != KEEP_EVERYWHERE)
                                  : (ExampleText){0};
}

ExampleText example_text_from_export(JsonbContainer *json) {
    Replay statement = import_read_statement(json);

    statement.userid = get_role_oid(json_text(json, "role"), true);
    return example_text_for(statement, true);
}

static void note_reading(Inspection *inspection, void *argument) {
    Reading *reading = argument;
    List *references =
        sample_text_references(reading->text, 0, sample_text_params(inspection->statement.query));
    ListCell *cell;

    reading->queryid = inspection->statement.queryid;
    reading->placeholders =
        MemoryContextAlloc(reading->context, (list_length(references) + 1) * sizeof(Placeholder));
    foreach (cell, references) {
        const Reference *reference = lfirst(cell);

        reading->placeholders[reading->count++] =
            (Placeholder){reference->param->paramid, reference->start, reference->param->paramtype};
    }
}

/* Its query id is 0 if it cannot be read. */
static Reading read_as(Oid userid, const char *text) {
    Reading reading = {CurrentMemoryContext, .text = text};

    replay_run(&(Replay){.userid = userid, .text = text, .only_reads = true}, note_reading,
               &reading);
    return reading;
}

/* A query id goes by a literal's type and not by its value. NULL takes the type that a string
 * would.
 */
static const char *literal_for(Oid type, const char *fraction, bool quotes_numbers) {
    char category;
    bool is_preferred;

    get_type_category_preferred(type, &category, &is_preferred);
    if (category != TYPCATEGORY_NUMERIC || quotes_numbers)
        return "NULL";
    return type == NUMERICOID || type == FLOAT4OID || type == FLOAT8OID ? fraction : "1";
}

static char *with_literals(const char *text, const Reading *reading, int parameters, int style) {
    StringInfo out = makeStringInfo();
    int copied = 0;

    for (int i = 0; i < reading->count; i++) {
        const Placeholder *place = &reading->placeholders[i];
        const int at = place->location;

        if (place->number <= parameters)
            continue;
        appendBinaryStringInfo(out, text + copied, at - copied);
        appendStringInfoString(out, literal_for(place->type, style == 0 ? "1" : "1.0", style == 2));
        copied = at + 1 + (int)strspn(text + at + 1, "0123456789");
    }
    appendStringInfoString(out, text + copied);
    return out->data;
}

/* pg_stat_statements numbers a statement's literals after its parameters, and does not say where
 * those end. A guess is right if it has the query id. */
static const char *guess_text(const KnownClass *known, double deadline_ms) {
    const Reading reading = read_as(known->key.userid, known->text);
    const char *last = known->text;

    if (reading.queryid == known->key.queryid)
        return known->text;
    for (int parameters = 0; parameters < reading.count; parameters++) {
        for (int style = 0; style < 3 && clock_ms() < deadline_ms; style++) {
            const char *text = with_literals(known->text, &reading, parameters, style);

            if (strcmp(text, last) != 0 &&
                read_as(known->key.userid, text).queryid == known->key.queryid)
                return text;
            last = text;
        }
    }
    return NULL;
}

static ExampleText guess(const StoreFilter *filter) {
    Texts texts = texts_unpack(NULL);
    ListCell *cell;

    silence_statistics();
    texts.of[MARGIN_TEXT_CURSOR_OPTIONS] = "0";

    List *classes = known_classes(filter);
    const double deadline_ms = clock_ms() + GUESSING_MS;

    foreach (cell, classes) {
        const KnownClass *known = lfirst(cell);

        if (known->text == NULL || clock_ms() >= deadline_ms)
            continue;
        texts.of[MARGIN_TEXT_QUERY] = guess_text(known, deadline_ms);
        if (texts.of[MARGIN_TEXT_QUERY] != NULL)
            return example_text_of(&texts, known->key.userid);
    }
    return (ExampleText){0};
}

/* Planning runs a role's code, and no error of that may keep the mirror from being written. */
static void try_to_guess(const StoreFilter *filter, ExampleText *example) {
    const Subtransaction subtransaction = subtransaction_begin();

    PG_TRY();
    { *example = guess(filter); }
    PG_CATCH();
    { subtransaction_catch(&subtransaction); }
    PG_END_TRY();
    subtransaction_roll_back(&subtransaction);
}

ExampleText example_text_find(const MarginClassKey *key, bool guesses) {
    const StoreFilter filter = {key->userid, key->dbid, key->queryid};
    List *variants = store_copy(&filter);
    ExampleText example = {0};
    ListCell *cell;

    foreach (cell, variants) {
        const Stored *stored = lfirst(cell);

        if (example.json == NULL)
            example = example_text_of(&stored->texts, stored->key.class_.userid);
    }
    if (example.json == NULL && guesses)
        try_to_guess(&filter, &example);
    return example;
}
