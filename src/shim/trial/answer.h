/* What a trial returned, as a digest that any two correct plans of the statement agree on. */
#pragma once

#include "shim/base/compat.h"

/* The part of a statement's result that does not depend on its plan. */
typedef struct AnswerForm {
    bool has_count;     /* if not, nothing is defined */
    Bitmapset *columns; /* numbered from 0 */
} AnswerForm;

/* rows_wanted: where the caller stops reading, or 0. In doubt, a part is left out. */
AnswerForm answer_form(Query *query, uint64 rows_wanted);
DestReceiver *answer_receiver(const AnswerForm *form);
/* It does not depend on the order of the rows, and is never 0. */
uint64 answer_digest(const DestReceiver *receiver);
