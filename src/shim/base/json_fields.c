#include "shim/base/json_fields.h"

#include "utils/builtins.h"
#include "utils/json.h"

JsonbValue *json_expect(JsonbValue *value, JsonType type, const char *what) {
    static const char *const names[] = {"string", "number", "boolean", "array", "object"};

    if (value == NULL || strcmp(JsonbTypeName(value), names[type]) != 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("\"%s\" must be a JSON %s", what, names[type]));
    return value;
}

JsonbValue *json_field(JsonbContainer *object, const char *name, JsonType type) {
    return json_expect(getKeyJsonValueFromContainer(object, name, (int)strlen(name), NULL), type,
                       name);
}

char *json_text(JsonbContainer *object, const char *name) {
    const JsonbValue *value = json_field(object, name, JSON_TEXT);

    return pnstrdup(value->val.string.val, value->val.string.len);
}

double json_number(JsonbContainer *object, const char *name) {
    Numeric number = json_field(object, name, JSON_NUMBER)->val.numeric;

    return DatumGetFloat8(DirectFunctionCall1(numeric_float8, NumericGetDatum(number)));
}

JsonbContainer *json_container(JsonbContainer *object, const char *name, JsonType type) {
    return json_field(object, name, type)->val.binary.data;
}

List *json_strings(JsonbContainer *object, const char *name, bool nulls_allowed) {
    JsonbContainer *array = json_container(object, name, JSON_ARRAY);
    List *strings = NIL;

    for (uint32 i = 0; i < JsonContainerSize(array); i++) {
        JsonbValue *item = getIthJsonbValueFromContainer(array, i);

        if (nulls_allowed && item->type == jbvNull) {
            strings = lappend(strings, NULL);
        } else {
            json_expect(item, JSON_TEXT, psprintf("%s[%u]", name, i));
            strings = lappend(strings, pnstrdup(item->val.string.val, item->val.string.len));
        }
    }
    return strings;
}

void json_append_strings(StringInfo out, List *strings) {
    ListCell *cell;

    appendStringInfoChar(out, '[');
    foreach (cell, strings) {
        if (foreach_current_index(cell) > 0)
            appendStringInfoChar(out, ',');
        if (lfirst(cell) == NULL)
            appendStringInfoString(out, "null");
        else
            escape_json(out, lfirst(cell));
    }
    appendStringInfoChar(out, ']');
}
