/* pg_margin_export. docs/reference.md gives the format, which import.c reads. */
#include "shim/base/compat.h"

#include "utils/builtins.h"

#include "shim/base/json_fields.h"
#include "shim/base/privileges.h"
#include "shim/base/settings.h"
#include "shim/request/export.h"
#include "shim/statement/sample.h"
#include "shim/store/disclosure.h"

static bool has_plan(const MarginVariant *variant) {
    return margin_is_verdict(variant->choice.state) || variant->choice.state == MARGIN_PROPOSED;
}

static int by_query(const ListCell *left, const ListCell *right) {
    return strcmp(((Stored *)lfirst(left))->texts.of[MARGIN_TEXT_QUERY],
                  ((Stored *)lfirst(right))->texts.of[MARGIN_TEXT_QUERY]);
}

static int explain_left_out(void) {
    if (settings.keep_constants == KEEP_NOWHERE)
        return errdetail(
            "With pg_margin.keep_constants off, no statement can be repeated elsewhere.");
    if (!may_see_constants()) {
        errdetail("An export holds the statements' constants, which you may not see.");
        return errhint("A superuser can run GRANT SET ON PARAMETER pg_margin.show_constants TO %s.",
                       quote_identifier(GetUserNameFromId(GetUserId(), false)));
    }
    return errdetail(
        "A statement that is longer than %d bytes, has no text of its own, runs inside "
        "a SECURITY DEFINER function, or has not run since the server started, cannot "
        "be repeated elsewhere.",
        MAX_SAMPLE_BYTES);
}

SQL_FUNCTION(pg_margin_export) {
    StoreFilter filter = {InvalidOid, MyDatabaseId, PG_ARGISNULL(0) ? 0 : PG_GETARG_INT64(0)};
    List *all = store_copy_if(&filter, has_plan);
    StringInfoData out;
    int written = 0;
    int left_out = 0;
    ListCell *cell;

    list_sort(all, by_query);
    initStringInfo(&out);
    appendStringInfo(&out, "{\"pg_margin\":%d,\"verdicts\":[", EXPORT_FORMAT);
    foreach (cell, all) {
        Stored *stored = lfirst(cell);
        const char *role = GetUserNameFromId(stored->key.class_.userid, true);

        if (role == NULL || !may_read_statements_of(stored->key.class_.userid))
            continue;

        stored->texts = texts_to_show(&stored->texts);

        const char *entry = export_verdict(stored, role);

        if (entry != NULL)
            appendStringInfo(&out, "%s%s", written++ > 0 ? "," : "", entry);
        else
            left_out++;
    }
    appendStringInfoString(&out, "]}");
    if (left_out > 0)
        ereport(
            NOTICE,
            errmsg_plural("%d verdict is left out", "%d verdicts are left out", left_out, left_out),
            explain_left_out());
    return DirectFunctionCall1(jsonb_in, CStringGetDatum(out.data));
}
