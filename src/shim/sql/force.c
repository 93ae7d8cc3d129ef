/* pg_margin_force: pins the candidate that a hint names. Nothing changes until all is found. */
#include "shim/base/compat.h"

#include "utils/builtins.h"

#include "shim/driver/call.h"
#include "shim/driver/pin.h"
#include "shim/request/known_classes.h"
#include "shim/rewrite/rewrites.h"
#include "shim/sql/pinning.h"
#include "shim/sql/rows.h"
#include "shim/statement/pin_lookup.h"
#include "shim/statement/sample.h"

typedef struct Forcing {
    const char *hint;
    bool any_constants;
    MemoryContext context;
    Pin *pin;       /* NULL if no candidate has the hint */
    char *on_offer; /* the hints that there are */
} Forcing;

static Forcing forcing_of(FunctionCallInfo fcinfo) {
    inspect_require_own_turn();
    return (Forcing){TextDatumGetCString(required_argument(fcinfo, 1, "hint")),
                     DatumGetBool(required_argument(fcinfo, 2, "any_constants")),
                     CurrentMemoryContext};
}

static void refuse(const char *reason) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot force a plan for this statement, because %s", reason));
}

/* A rewrite alone names the plan that the planner then makes. */
static bool is_named_by(const MarginCandidate *candidate, const char *hint) {
    return margin_same_hint(candidate->hint, hint) ||
           margin_same_hint(rewrites_hint(candidate->recipe.families, ""), hint);
}

/* Of those with the hint, the planner's plan or else the cheapest. */
static void find_candidate(Inspection *inspection, void *argument) {
    Forcing *forcing = argument;
    Pin pin = {.order.grounds = MARGIN_FORCED,
               .any_constants = forcing->any_constants,
               .replaces_others = true};
    StringInfo on_offer = makeStringInfo();

    if (inspection->skip != MARGIN_SKIP_NONE)
        refuse(margin_skip_text(inspection->skip));
    if (call_is_hinted(&inspection->statement))
        refuse("it has a hint of its own");
    if (!forcing->any_constants && statement_lacks_values(&inspection->statement))
        refuse("any_constants is false and its constants are not known");

    Check *check = inspect_check(inspection);

    for (int i = check->result->candidates - 1; i >= 0; i--) {
        const MarginCandidate candidate = check_candidate(check, i);

        if (strstr(on_offer->data, candidate.hint) == NULL)
            appendStringInfo(on_offer, "\n%s", candidate.hint);
        if (is_named_by(&candidate, forcing->hint) &&
            (i == 0 || pin.order.outline.shape == 0 || candidate.cost <= pin.order.outline.cost)) {
            pin.order.recipe = candidate.recipe;
            pin.order.outline = candidate.outline;
        }
    }
    check_free(check);
    forcing->on_offer = MemoryContextStrdup(forcing->context, on_offer->data);
    if (pin.order.outline.shape == 0)
        return;
    pin_describe(&inspection->statement, &pin);
    forcing->pin = pin_copy(&pin, forcing->context);
}

static Pin *found_pin(const Forcing *forcing) {
    if (forcing->pin == NULL)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("no plan of the statement has this hint"),
                errdetail("Its plans have these:%s", forcing->on_offer),
                errhint("Copy the column \"hint\" of pg_margin_explain()."));
    return forcing->pin;
}

static bool has_role(const List *pins, const MarginClassKey *key) {
    ListCell *cell;

    foreach (cell, pins)
        if (((Pin *)lfirst(cell))->key.class_.userid == key->userid &&
            ((Pin *)lfirst(cell))->key.class_.caller == key->caller)
            return true;
    return false;
}

/* A superuser's word is also for the other roles that are known to run it. */
static List *with_other_roles(Pin *pin) {
    const MarginClassKey *own = &pin->key.class_;
    List *pins = list_make1(pin);
    bool is_known = !superuser();
    ListCell *cell;

    pinning_require_no_control(own);
    foreach (cell, is_known ? NIL
                            : list_concat(known_classes(&(StoreFilter){0, own->dbid, own->queryid}),
                                          known_classes_like(own->dbid, &pin->lookup))) {
        const KnownClass *known = lfirst(cell);
        const bool is_same = known->key.queryid == own->queryid &&
                             (!known->is_stored || known->key.tables == own->tables);

        if (!is_same &&
            !(pin->any_constants && margin_is_alike(&known->class_.lookup, &pin->lookup)))
            continue;
        is_known = true;
        pinning_require_no_control(&known->key);
        if (has_role(pins, &known->key))
            continue;

        Pin *other = pin_copy(pin, CurrentMemoryContext);

        other->key.class_.userid = known->key.userid;
        other->key.class_.caller = known->key.caller;
        pins = lappend(pins, other);
    }
    if (!is_known)
        ereport(NOTICE,
                errmsg("the plan is pinned for role \"%s\" only",
                       GetUserNameFromId(own->userid, false)),
                errdetail("No other role is known to run the statement."),
                errhint("For another role, SET ROLE to it first."));
    return pins;
}

/* Some constants may lack a plan that others have, so the next are asked. */
static List *pins_for(const KnownClass *known, Forcing *forcing) {
    const char *error = "no text of it is known";
    List *pins = NIL;
    ListCell *cell;

    foreach (cell, known->variants) {
        const Stored *stored = lfirst(cell);

        if (!sample_is_repeatable(&stored->texts) || known_is_under_pin(known, stored))
            continue;

        Replay replay = replay_of(known->key.userid, &stored->texts);

        forcing->pin = NULL;
        error = replay_run(&replay, find_candidate, forcing);
        if (forcing->pin == NULL)
            continue;
        forcing->pin->key = stored->key;
        pins = lappend(pins, forcing->pin);
        if (forcing->any_constants)
            break;
    }
    if (pins != NIL)
        return pins;
    if (known->text != NULL && (forcing->any_constants || error != NULL)) {
        Replay replay = known_replay(known);

        error = replay_run(&replay, find_candidate, forcing);
    }
    if (error != NULL && forcing->on_offer == NULL)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot take up the statement with query id " INT64_FORMAT ": %s",
                       (int64)known->key.queryid, error),
                errhint("Pass its text to pg_margin_force() instead."));

    Pin *pin = found_pin(forcing);

    pin->key = known_key(known, &pin->key);
    /* Read again, that text has parameters where the statement may have constants. */
    pin->texts.of[MARGIN_TEXT_HINT] = "";
    return list_make1(pin);
}

static int force_by_id(uint64 queryid, Oid userid, const Forcing *asked) {
    const StoreFilter target = pinning_target(queryid, userid);
    List *classes = queryid != 0 ? known_classes(&target) : NIL;
    List *pins = NIL;
    ListCell *cell;

    if (classes == NIL)
        pinning_refuse_unknown(queryid);
    foreach (cell, classes) {
        Forcing forcing = *asked;

        pinning_require_no_control(&((KnownClass *)lfirst(cell))->key);
        pins = list_concat(pins, pins_for(lfirst(cell), &forcing));
    }
    pinning_publish(pins);
    return list_length(pins);
}

SQL_FUNCTION(pg_margin_force_queryid) {
    const uint64 queryid = DatumGetInt64(required_argument(fcinfo, 0, "queryid"));
    const Forcing asked = forcing_of(fcinfo);

    PG_RETURN_INT32(force_by_id(queryid, PG_ARGISNULL(3) ? InvalidOid : PG_GETARG_OID(3), &asked));
}

SQL_FUNCTION(pg_margin_force_query) {
    const char *query = TextDatumGetCString(required_argument(fcinfo, 0, "query"));
    Forcing forcing = forcing_of(fcinfo);

    if (query[0] != '\0' && query[strspn(query, "-0123456789")] == '\0') { /* a quoted query id */
        force_by_id(pg_strtoint64(query), InvalidOid, &forcing);
        PG_RETURN_INT64(pg_strtoint64(query));
    }
    find_candidate(
        inspect(inspect_parse(query, NULL, 0, false), query, CURSOR_OPT_PARALLEL_OK, NULL),
        &forcing);
    pinning_publish(with_other_roles(found_pin(&forcing)));
    PG_RETURN_INT64((int64)forcing.pin->key.class_.queryid);
}
