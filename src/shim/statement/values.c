#include "shim/statement/values.h"

#include "access/detoast.h"
#include "common/hashfn.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "shim/base/node_tree.h"

#define USUAL_ELEMENT_BYTES 16

/* PL/pgSQL's arrays know their exact size only by adding up their elements. */
Size value_size(Datum value) {
    if (VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(value))) {
        const ExpandedArrayHeader *array = (ExpandedArrayHeader *)DatumGetEOHP(value);
        const Size count =
            array->ea_magic == EA_MAGIC ? ArrayGetNItems(array->ndims, array->dims) : 0;

        if (count > MAX_HASHED_BYTES)
            return count * (array->typlen > 0 ? array->typlen : USUAL_ELEMENT_BYTES);
    }
    return toast_raw_datum_size(value);
}

uint64 value_hash(Datum value, bool is_null, bool by_value, int length) {
    if (is_null)
        return UINT64CONST(0x6E756C6C6E756C6C);
    if (by_value) /* the bytes beyond its length are not defined */
        return length < (int)sizeof value ? value & ((UINT64CONST(1) << 8 * length) - 1) : value;
    return datum_image_hash(value, false, length);
}

static int by_location(const ListCell *left, const ListCell *right) {
    return lfirst_node(Const, left)->location - lfirst_node(Const, right)->location;
}

/* The parser and the rewriter make copies of some. */
List *literals_of(Query *query) {
    List *all = node_tree_all(query, T_Const);
    List *literals = NIL;
    ListCell *cell;

    list_sort(all, by_location);
    foreach (cell, all)
        if (lfirst_node(Const, cell)->location >= 0 &&
            (literals == NIL || by_location(cell, list_last_cell(literals)) != 0))
            literals = lappend(literals, lfirst(cell));
    list_free(all);
    return literals;
}

static bool is_object_name(Oid type) {
    static const Oid types[] = {REGCLASSOID,     REGCOLLATIONOID, REGCONFIGOID,   REGDICTIONARYOID,
                                REGNAMESPACEOID, REGOPEROID,      REGOPERATOROID, REGPROCOID,
                                REGPROCEDUREOID, REGROLEOID,      REGTYPEOID};
    const Oid element = get_element_type(type) ?: type;

    for (size_t i = 0; i < lengthof(types); i++)
        if (types[i] == element)
            return true;
    return false;
}

uint64 value_portable_hash(Datum value, bool is_null, Oid type) {
    int16 length;
    bool by_value;
    Oid output;

    if (is_null || (type < FirstNormalObjectId && !is_object_name(type))) {
        get_typlenbyval(type, &length, &by_value);
        return value_hash(value, is_null, by_value, length);
    }
    getTypeOutputInfo(type, &output, &by_value);

    const char *text = OidOutputFunctionCall(output, value);

    return hash_bytes_extended((const unsigned char *)text, (int)strlen(text), 0);
}
