/* The operator's word on a statement: pin, reject, exclude and release. */
#include "shim/base/compat.h"

#include "shim/base/plan_cache.h"
#include "shim/request/known_classes.h"
#include "shim/sql/pin_check.h"
#include "shim/sql/pinning.h"
#include "shim/sql/rows.h"
#include "shim/store/controls.h"
#include "shim/store/events.h"
#include "shim/store/persist.h"
#include "shim/store/pins.h"

#define MAX_CONTROLS_OF_ROLE (MAX_CONTROLS / 16)

static StoreFilter target_of(FunctionCallInfo fcinfo) {
    const uint64 queryid = DatumGetInt64(required_argument(fcinfo, 0, "queryid"));

    if (queryid == 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("queryid must not be 0"),
                errhint("Take it from pg_margin_violations or pg_margin_verdicts."));
    return pinning_target(queryid, PG_ARGISNULL(1) ? InvalidOid : PG_GETARG_OID(1));
}

static Datum publish(const StoreFilter *target, int count) {
    plan_cache_drop_everywhere(target->dbid, target->queryid);
    persist_pins();
    PG_RETURN_INT32(count);
}

static void add_control(const StoreFilter *target, MarginControlKind kind) {
    ListCell *cell;

    foreach (cell, pins_controls_like(
                       &(MarginControl){target->dbid, target->userid, target->queryid, kind}))
        if (!controls_add(lfirst(cell), superuser() ? MAX_CONTROLS : MAX_CONTROLS_OF_ROLE))
            ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                    errmsg("too many excluded and rejected statements"),
                    errdetail("The limit is %d for an ordinary role and %d for the server.",
                              MAX_CONTROLS_OF_ROLE, MAX_CONTROLS),
                    errhint("Release some with pg_margin_release()."));
}

/* It keeps the plan with its record, and a pin with its grounds too. */
static Pin *pin_as_it_is(const Stored *stored) {
    const MarginChoice *choice = &stored->variant.choice;
    Pin *pin = palloc(sizeof *pin);

    *pin = (Pin){stored->key,
                 {choice->recipe, choice->outline, .grounds = MARGIN_BY_USER},
                 .texts = texts_unpack(NULL)};
    if (stored->key.is_pin) {
        pin->order.allowed = stored->variant.allowed;
        pin->order.grounds = choice->grounds;
        pin->order.lapse = choice->lapse;
        pin->order.statistics = choice->statistics;
    }
    return pin;
}

/* Of a pin and a review's proposal for the same constants, the proposal counts. */
static bool is_to_pin(const Stored *stored, const List *all) {
    ListCell *cell;

    foreach (cell, stored->key.is_pin ? all : NIL) {
        const Stored *other = lfirst(cell);

        if (other != stored && other->key.variant == stored->key.variant &&
            margin_can_be_pinned(&other->variant.choice))
            return false;
    }
    return margin_can_be_pinned(&stored->variant.choice);
}

/* For any constants, the class follows the verdict that has been called most. */
static List *pins_of_class(const KnownClass *known, bool any_constants) {
    List *pins = NIL;
    ListCell *cell;

    foreach (cell, known->variants) {
        const Stored *stored = lfirst(cell);

        if (!is_to_pin(stored, known->variants))
            continue;
        pinning_require_no_control(&known->key);
        pins = lappend(pins, pin_as_it_is(stored));
        if (any_constants && list_length(pins) == 1) {
            pin_check_other_constants(stored, known->variants);
            ((Pin *)llast(pins))->any_constants = true;
        }
    }
    return pins;
}

SQL_FUNCTION(pg_margin_pin) {
    StoreFilter target = target_of(fcinfo);
    const bool any_constants = DatumGetBool(required_argument(fcinfo, 2, "any_constants"));
    List *pins = NIL;
    ListCell *cell;

    foreach (cell, known_classes_in_store(&target))
        pins = list_concat(pins, pins_of_class(lfirst(cell), any_constants));
    if (pins == NIL)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("query id " INT64_FORMAT " has no verdict to pin", (int64)target.queryid),
                errhint("Run pg_margin_review() on it first, or look in pg_margin_verdicts."));
    pins_put(pins, superuser());
    return publish(&target, list_length(pins));
}

SQL_FUNCTION(pg_margin_reject) {
    StoreFilter target = target_of(fcinfo);

    add_control(&target, MARGIN_CONTROL_REJECT);
    events_note_command(MARGIN_EVENT_REJECTED, &target, "the statement gets no more verdicts");
    return publish(&target, pins_undo(&target, MARGIN_REJECT));
}

SQL_FUNCTION(pg_margin_exclude) {
    StoreFilter target = target_of(fcinfo);

    add_control(&target, MARGIN_CONTROL_EXCLUDE);
    events_note_command(MARGIN_EVENT_EXCLUDED, &target, "the statement is left alone");
    return publish(&target, 1);
}

SQL_FUNCTION(pg_margin_release) {
    StoreFilter target = target_of(fcinfo);
    int controls = controls_remove(target.dbid, target.userid, target.queryid);
    int verdicts = pins_undo(&target, MARGIN_RELEASE);

    if (controls > 0) {
        events_note_command(MARGIN_EVENT_RELEASED, &target,
                            "the statement is no longer rejected or excluded");
        persist_forgetting(); /* the saved store may have a verdict from before the control */
    }
    plan_cache_drop_everywhere(target.dbid, target.queryid);

    const int waiting = persist_release(&target);

    PG_RETURN_INT32(Max(controls, verdicts) + waiting);
}
