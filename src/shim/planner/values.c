#include "shim/planner/values.h"

#include "access/detoast.h"
#include "utils/array.h"
#include "utils/datum.h"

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
