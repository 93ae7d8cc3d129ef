#include "shim/sql/recode.h"

#include "access/htup_details.h"
#include "catalog/pg_conversion.h"
#include "catalog/pg_database.h"
#include "catalog/pg_namespace.h"
#include "common/string.h"
#include "mb/pg_wchar.h"
#include "utils/syscache.h"

int recode_encoding_of(Oid dbid) {
    HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(dbid));

    if (!HeapTupleIsValid(tuple))
        return GetDatabaseEncoding();

    const int encoding = ((Form_pg_database)GETSTRUCT(tuple))->encoding;

    ReleaseSysCache(tuple);
    return encoding;
}

/* Appends the longest start of the text that can be converted, and returns its length. */
static int append_convertible(StringInfo out, const char *text, int length, int from, int to) {
    const Oid conversion = FindDefaultConversion(PG_CATALOG_NAMESPACE, from, to);
    int taken = 0;

    if (OidIsValid(conversion)) {
        enlargeStringInfo(out, length * MAX_CONVERSION_GROWTH);
        taken = pg_do_encoding_conversion_buf(conversion, from, to, (unsigned char *)text, length,
                                              (unsigned char *)out->data + out->len,
                                              out->maxlen - out->len, true);
        out->len += (int)strlen(out->data + out->len);
        return taken;
    }
    /* SQL_ASCII holds bytes in any encoding, most likely the reader's. */
    if (from == PG_SQL_ASCII)
        taken = pg_encoding_verifymbstr(to, text, length);
    while (taken < length && !IS_HIGHBIT_SET(text[taken]))
        taken++;
    appendBinaryStringInfo(out, text, taken);
    return taken;
}

static const char *convert(const char *text, int from, int to) {
    const char *end = text + strlen(text);
    StringInfoData out;

    initStringInfo(&out);
    while ((text += append_convertible(&out, text, (int)(end - text), from, to)) < end) {
        appendStringInfoChar(&out, '?');
        text += pg_encoding_mblen_bounded(from, text);
    }
    return out.data;
}

/* Most pairs of encodings have no conversion but through UTF8. */
const char *recode(const char *text, int encoding) {
    const int here = GetDatabaseEncoding();

    if (encoding == here || pg_is_ascii(text))
        return text;
    if (encoding == PG_SQL_ASCII || encoding == PG_UTF8 || here == PG_UTF8)
        return convert(text, encoding, here);
    return convert(convert(text, encoding, PG_UTF8), PG_UTF8, here);
}
