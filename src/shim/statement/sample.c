#include "shim/statement/sample.h"

#include "access/detoast.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/expandedrecord.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "shim/base/settings.h"
#include "shim/statement/sample_text.h"

#define FROM_SERVER "server"
#define FROM_SESSION "session"
/* Follows the number in MARGIN_TEXT_CURSOR_OPTIONS. */
#define DEPARSED " deparsed"

/* ---- Lists ---- */

char *list_to_text(List *strings) {
    ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
    ListCell *cell;

    foreach (cell, strings)
        accumArrayResult(array, lfirst(cell) != NULL ? CStringGetTextDatum(lfirst(cell)) : 0,
                         lfirst(cell) == NULL, TEXTOID, CurrentMemoryContext);
    return strings == NIL
               ? ""
               : OidOutputFunctionCall(F_ARRAY_OUT, makeArrayResult(array, CurrentMemoryContext));
}

Datum list_text_as_array(const char *text) {
    return OidInputFunctionCall(F_ARRAY_IN, text[0] != '\0' ? pstrdup(text) : "{}", TEXTOID, -1);
}

List *list_from_text(const char *list) {
    ArrayIterator items =
        array_create_iterator(DatumGetArrayTypeP(list_text_as_array(list)), 0, NULL);
    List *strings = NIL;
    Datum item;
    bool is_null;

    while (array_iterate(items, &item, &is_null))
        strings = lappend(strings, is_null ? NULL : TextDatumGetCString(item));
    return strings;
}

const char *sample_clip(const char *text, int most_bytes) {
    int length = (int)strnlen(text, most_bytes + 1);

    return length <= most_bytes
               ? text
               : psprintf("%s...", pnstrdup(text, pg_mbcliplen(text, length, most_bytes)));
}

/* ---- Parameters ---- */

/* Found without a copy: nothing is detoasted or flattened. */
static Size raw_size(const ParamExternData *param) {
    const int length = get_typlen(param->ptype);
    const char *value = DatumGetPointer(param->value);

    if (length != -1)
        return length > 0 ? (Size)length : strnlen(value, MAX_SAMPLE_BYTES + 1);
    if (VARATT_IS_EXTERNAL_EXPANDED(value) && type_is_rowtype(param->ptype) &&
        (((ExpandedRecordHeader *)DatumGetEOHP(param->value))->flags & ER_FLAG_HAVE_EXTERNAL) != 0)
        return MAX_SAMPLE_BYTES + 1;
    return toast_raw_datum_size(param->value);
}

/* False if the values are too large to keep. */
static bool write_params(const SampleSource *source, List *used, Texts *texts) {
    int count = source->statement == NULL && source->params != NULL ? source->params->numParams : 0;
    Bitmapset *ids = NULL;
    List *types = NIL;
    List *values = NIL;
    Size bytes = 0;
    ListCell *cell;

    foreach (cell, used) {
        ids = bms_add_member(ids, ((Param *)lfirst(cell))->paramid);
        count = Max(count, ((Param *)lfirst(cell))->paramid);
    }
    for (int id = 1; source->params != NULL && id <= count; id++) {
        ParamExternData workspace;
        const ParamExternData *param = source->statement == NULL || bms_is_member(id, ids)
                                           ? statement_param(source->params, id, &workspace)
                                           : NULL;
        Oid output = InvalidOid;
        bool varlena;

        if (param != NULL && !param->isnull && (bytes += raw_size(param)) <= MAX_SAMPLE_BYTES)
            getTypeOutputInfo(param->ptype, &output, &varlena);
        types = lappend(types, format_type_be_qualified(param != NULL ? param->ptype : TEXTOID));
        values = lappend(values,
                         OidIsValid(output) ? OidOutputFunctionCall(output, param->value) : NULL);
    }
    texts->of[MARGIN_TEXT_PARAMETER_TYPES] = list_to_text(types);
    texts->of[MARGIN_TEXT_PARAMETERS] = bytes <= MAX_SAMPLE_BYTES ? list_to_text(values) : "";
    return bytes <= MAX_SAMPLE_BYTES;
}

/* ---- Settings ---- */

/* What decides how the text is read, how it is planned, and which rows a policy lets through. */
static bool matters(const struct config_generic *variable) {
    static const char *const names[] = {"row_security",
                                        "TimeZone",
                                        "DateStyle",
                                        "IntervalStyle",
                                        "standard_conforming_strings",
                                        "default_text_search_config",
                                        "transform_null_equals",
                                        "array_nulls",
                                        "gin_fuzzy_search_limit"};

    if (variable->context != PGC_USERSET)
        return false;
    if (strncmp(variable->name, "pg_margin.", strlen("pg_margin.")) == 0)
        return settings_shapes_outcome(variable->name);
    for (size_t i = 0; i < lengthof(names); i++)
        if (strcmp(variable->name, names[i]) == 0)
            return true;
    return settings_affects_planning(variable) || variable->group == CUSTOM_OPTIONS;
}

static char *value_of(const struct config_generic *variable, bool built_in) {
    const void *any = variable;

    if (variable->vartype == PGC_REAL) { /* SHOW rounds it */
        const struct config_real *real = any;

        return psprintf("%.17g", built_in ? real->boot_val : *real->variable);
    }
    if (!built_in)
        return pstrdup(GetConfigOption(variable->name, false, false) ?: "");
    switch (variable->vartype) {
    case PGC_BOOL:
        return ((const struct config_bool *)any)->boot_val ? "on" : "off";
    case PGC_INT:
        return psprintf("%d", ((const struct config_int *)any)->boot_val);
    case PGC_ENUM:
        return pstrdup(
            config_enum_lookup_by_value((void *)any, ((const struct config_enum *)any)->boot_val));
    default:
        return pstrdup(((const struct config_string *)any)->boot_val ?: "");
    }
}

static char *write_settings(void) {
    int count;
    struct config_generic **variables = compat_guc_variables(&count);
    List *triples = NIL;

    for (int i = 0; i < count; i++)
        if (variables[i]->source != PGC_S_DEFAULT && matters(variables[i]))
            triples = list_concat(
                triples,
                list_make3(pstrdup(variables[i]->name), value_of(variables[i], false),
                           variables[i]->source > PGC_S_ARGV ? FROM_SESSION : FROM_SERVER));
    return list_to_text(triples);
}

List *sample_settings(const Texts *texts, SampleScope which) {
    List *triples = list_from_text(texts->of[MARGIN_TEXT_SETTINGS]);
    List *pairs = NIL;

    for (int i = 0; i + 2 < list_length(triples); i += 3)
        if (which == SAMPLE_ALL_SETTINGS || strcmp(list_nth(triples, i + 2), FROM_SESSION) == 0)
            pairs = lappend(lappend(pairs, list_nth(triples, i)), list_nth(triples, i + 1));
    return pairs;
}

static void set_as_user(const char *name, const char *value) {
    set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, ERROR, false);
}

static bool has_left_placeholder;

bool sample_has_left_placeholder(void) {
    return has_left_placeholder;
}

void sample_apply_settings(List *names_and_values, bool only_these) {
    int count;
    struct config_generic **variables = compat_guc_variables(&count);

    for (int i = 0; i < count; i++)
        if (variables[i]->source > (only_these ? PGC_S_DEFAULT : PGC_S_OVERRIDE) &&
            matters(variables[i]))
            set_as_user(variables[i]->name, only_these ? value_of(variables[i], true) : NULL);
    for (int i = 0; i + 1 < list_length(names_and_values); i += 2) {
        const char *name = list_nth(names_and_values, i);
        bool allowed = strchr(name, '.') != NULL; /* a placeholder that is new to this process */

        has_left_placeholder |= allowed && GetConfigOption(name, true, false) == NULL;
        for (int j = 0; j < count; j++)
            if (pg_strcasecmp(variables[j]->name, name) == 0)
                allowed = matters(variables[j]);
        if (allowed)
            set_as_user(name, list_nth(names_and_values, i + 1));
    }
}

/* ---- The whole sample ---- */

SampleSource sample_source_of(const Statement *statement) {
    int options =
        (statement->cursor_options & CURSOR_OPT_PARALLEL_OK) | statement_cursor_options(statement);

    return (SampleSource){statement->source,
                          statement->query->stmt_location,
                          statement->query->stmt_len,
                          statement,
                          statement->params,
                          options | (statement->generic != NULL ? CURSOR_OPT_GENERIC_PLAN : 0),
                          !statement_lacks_values(statement)};
}

void sample_write(const SampleSource *source, Texts *texts) {
    Query *query = source->statement != NULL ? source->statement->query : NULL;
    List *params = sample_text_params(query);
    const char *text = sample_text_as_written(
        (TextRange){source->text, source->location, source->length}, params, MAX_SAMPLE_BYTES);
    const char *deparsed = NULL;
    /* Run again, a SECURITY DEFINER function's statement would have no caller to answer to. */
    bool repeatable = source->repeatable && GetUserId() == statement_caller() &&
                      settings.keep_constants != KEEP_NOWHERE;

    /* What is written by the time of an error is kept. */
    texts->of[MARGIN_TEXT_QUERY] = sample_clip(text, MAX_SAMPLE_BYTES);
    texts->of[MARGIN_TEXT_CURSOR_OPTIONS] = "";
    if (strlen(text) <= MAX_SAMPLE_BYTES && !sample_text_is_statement(text)) {
        deparsed = query != NULL ? sample_text_deparsed(query) : NULL;
        repeatable &= deparsed != NULL;
        text = deparsed ?: text;
        texts->of[MARGIN_TEXT_QUERY] = sample_clip(text, MAX_SAMPLE_BYTES);
    }
    repeatable &= strlen(text) <= MAX_SAMPLE_BYTES;
    repeatable &= write_params(source, params, texts);
    texts->of[MARGIN_TEXT_SETTINGS] = repeatable ? write_settings() : "";
    for (int i = MARGIN_TEXT_PARAMETER_TYPES; i <= MARGIN_TEXT_SETTINGS; i++) {
        if (strlen(texts->of[i]) > MAX_SAMPLE_BYTES) {
            texts->of[i] = "";
            repeatable = false;
        }
    }
    if (repeatable)
        texts->of[MARGIN_TEXT_CURSOR_OPTIONS] =
            psprintf("%d%s", source->cursor_options, deparsed != NULL ? DEPARSED : "");
}

bool sample_is_deparsed(const Texts *texts) {
    return strstr(texts->of[MARGIN_TEXT_CURSOR_OPTIONS], DEPARSED) != NULL;
}
