/* A statement written down so that it can be shown, and run again elsewhere. */
#pragma once

#include "shim/statement/statement.h"
#include "shim/store/store.h"

/* Longer statements are kept in part, and cannot be run again. */
#define MAX_SAMPLE_BYTES 32768

typedef struct SampleSource {
    const char *text;
    int location;
    int length;
    const Statement *statement; /* NULL takes all the parameters, and the text as it is */
    ParamListInfo params;
    int cursor_options;
    bool repeatable;
} SampleSource;

SampleSource sample_source_of(const Statement *statement);
/* Fills the texts up to MARGIN_TEXT_CURSOR_OPTIONS. It calls output functions: run it guarded. */
void sample_write(const SampleSource *source, Texts *texts);
/* Its text was made from the parse tree, and need not give the same key when it is read. */
bool sample_is_deparsed(const Texts *texts);
const char *sample_clip(const char *text, int most_bytes);

/* Lists are kept as the text form of a text[]. */
char *list_to_text(List *strings);
List *list_from_text(const char *text);
Datum list_text_as_array(const char *text);

typedef enum SampleScope {
    SAMPLE_ALL_SETTINGS,    /* as the statement's own server had them */
    SAMPLE_SESSION_SETTINGS /* only those of its session, role or database */
} SampleScope;

/* A flat list of names and values. */
List *sample_settings(const Texts *texts, SampleScope which);
/* Until the transaction or subtransaction ends. What SET has changed is undone first; with
 * only_these, so is the configuration. */
void sample_apply_settings(List *names_and_values, bool only_these);
/* A custom setting stays defined in this process, and a later statement would read '' for NULL. */
bool sample_has_left_placeholder(void);

static inline bool sample_is_repeatable(const Texts *texts) {
    return texts->of[MARGIN_TEXT_CURSOR_OPTIONS][0] != '\0';
}
