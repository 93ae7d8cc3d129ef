/* Typed access to jsonb values. Each raises an error that names what is missing or mistyped. */
#pragma once

#include "shim/base/compat.h"

#include "utils/jsonb.h"

/* The version of the document that pg_margin_export writes. */
#define EXPORT_FORMAT 1

typedef enum JsonType { JSON_TEXT, JSON_NUMBER, JSON_BOOLEAN, JSON_ARRAY, JSON_OBJECT } JsonType;

JsonbValue *json_expect(JsonbValue *value, JsonType type, const char *what);
JsonbValue *json_field(JsonbContainer *object, const char *name, JsonType type);
char *json_text(JsonbContainer *object, const char *name);
double json_number(JsonbContainer *object, const char *name);
JsonbContainer *json_container(JsonbContainer *object, const char *name, JsonType type);
/* An array of strings, with NULL for null. */
List *json_strings(JsonbContainer *object, const char *name, bool nulls_allowed);
void json_append_strings(StringInfo out, List *strings);
