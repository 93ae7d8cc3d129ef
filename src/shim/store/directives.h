/* A directive is what an operator has said of a statement: a pin or a control. */
#pragma once

#include "shim/store/store.h"

/* Hashes, never 0, by which two copies of a directive are compared. */
typedef struct Mark {
    uint64 identity; /* which statement it is about, in its database */
    uint64 digest;   /* what it says, without the counts that change with each call */
} Mark;

typedef struct Directive {
    MarginVariantKey key;      /* of a control, only dbid, userid and queryid */
    MarginControlKind control; /* 0 for a pin */
    Stored *pin;
    Mark mark;
    uint64 first_queryid; /* of a control, as in MarginControl */
    uint64 followed_queryid;
} Directive;

/* A list of copies. InvalidOid takes every database's. */
List *directives_list(Oid dbid);
uint64 directive_identity(const MarginVariantKey *key);
/* The operator made both in one act, though their texts and outlines may differ since. */
bool directive_is_same_pin(const Directive *one, const Directive *other);
const char *directive_kind_name(MarginControlKind control);

bytea *directive_encode(const Directive *directive);
/* NULL if the bytes are not one directive. Its mark is not set. */
Directive *directive_decode(const bytea *record);

/* The pin with its texts as they may be saved. */
Stored directive_saved_pin(const Directive *directive);

/* Puts it in force under its key, which the caller may have changed. False if there is no room. */
bool directive_apply(const Directive *directive);
void directive_revoke(const Directive *directive);

/* NULL for a pin that is for particular constants, and for NULL. */
Directive *directive_without_hashes(Directive *directive);
