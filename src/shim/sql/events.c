/* The function behind pg_margin_events. */
#include "shim/base/compat.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "shim/base/privileges.h"
#include "shim/sql/recode.h"
#include "shim/sql/rows.h"
#include "shim/store/events.h"
#include "shim/store/history.h"

static void add_actor(Row *row, Oid actor) {
    const char *name = OidIsValid(actor) ? events_actor_name(actor) : NULL;
    const bool present = row_can_show(name);

    row_add(row, present ? DirectFunctionCall1(namein, CStringGetDatum(name)) : 0, present);
}

static void emit_event(const Event *event, void *fcinfo) {
    const MarginEvent *told = &event->told;
    const bool readable = event->queryid == 0 || may_read_statements_of(event->userid);
    Row row = {0};

    row_add(&row, TimestampTzGetDatum(event->at), true);
    row_add(&row, ObjectIdGetDatum(event->userid), OidIsValid(event->userid));
    row_add(&row, ObjectIdGetDatum(event->dbid), OidIsValid(event->dbid));
    row_bigint(&row, (int64)event->queryid, readable && event->queryid != 0);
    row_text(&row, margin_event_name(told->kind));
    row_text(&row, readable ? recode(told->detail, recode_encoding_of(event->dbid)) : NULL);
    add_actor(&row, event->actor);
    row_real(&row, told->before_ms, told->before_ms > 0);
    row_real(&row, told->after_ms, told->after_ms > 0);
    row_emit(fcinfo, &row);
}

SQL_FUNCTION(pg_margin_events) {
    InitMaterializedSRF(fcinfo, 0);
    history_read(emit_event, fcinfo);
    return 0;
}
