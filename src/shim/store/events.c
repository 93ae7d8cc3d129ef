#include "shim/store/events.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "utils/json.h"
#include "utils/timestamp.h"

#include "shim/base/settings.h"
#include "shim/store/history.h"
#include "shim/store/quick_plans.h"

static struct {
    bool is_on;
    const char *why;
} automatic;

/* The first event that this process has yet to log; 0 if there is none. */
static int64 unlogged_from;

/* ---- Recording ---- */

/* The operator is the role that was set, also in a function or a replay that runs as another. */
static void record(const MarginClassKey *key, const MarginEvent *told, bool is_logged) {
    const Oid actor = told->by_operator ? GetOuterUserId() : InvalidOid;
    Event event = {.userid = key->userid,
                   .dbid = key->dbid,
                   .queryid = key->queryid,
                   .actor = actor,
                   .owner = told->by_operator ? actor : key->caller,
                   .logger = is_logged ? MyProcPid : 0,
                   .told = *told};
    char *detail = event.told.detail;

    if (strlen(detail) == MARGIN_DETAIL_BYTES - 1)
        strcpy(detail + pg_mbcliplen(detail, MARGIN_DETAIL_BYTES - 1, MARGIN_DETAIL_BYTES - 4),
               "...");
    history_add(&event);
    if (is_logged && unlogged_from == 0)
        unlogged_from = event.serial;
}

static void record_for(const Locked *locked, const MarginEvent *told, TimestampTz now) {
    record(&locked->class_->key, told,
           margin_take_event_log_turn(&locked->class_->watch, told, settings.log_interval * 1000.0,
                                      now));
}

static bool holds_for_any_constants(const Locked *locked) {
    return is_for_any_constants(locked->class_, &locked->variant->key);
}

static MarginWatched watched_of(const Locked *locked, TimestampTz now) {
    VariantEntry *entry = locked->variant;

    if (entry == NULL)
        return (MarginWatched){&locked->class_->watch, .difference = "", .now = now};
    return (MarginWatched){&locked->class_->watch,
                           &entry->watch,
                           &entry->variant,
                           holds_for_any_constants(locked),
                           "",
                           automatic.why,
                           now};
}

/* Valid until the next call. It is longer than a detail, so that a cut shows. */
static const char *difference_of(const Locked *locked) {
    static char difference[2 * MARGIN_DETAIL_BYTES];
    const VariantEntry *entry = locked->variant;

    if (entry == NULL)
        return "";
    difference[0] = '\0';
    if (margin_has_lapsed(&entry->variant.choice))
        text_pool_read_string(entry->texts, MARGIN_TEXT_LAPSE, difference, sizeof difference);
    if (difference[0] == '\0')
        text_pool_read_string(entry->texts, MARGIN_TEXT_CHOICE_DIFFERENCE, difference,
                              sizeof difference);
    return difference;
}

static pg_noinline void tell_choice(const Locked *locked) {
    MarginWatched watched = watched_of(locked, GetCurrentTimestamp());
    MarginEvent told;

    watched.difference = difference_of(locked);
    while (margin_tell_choice(&watched, &told))
        record_for(locked, &told, watched.now);
}

void events_watch_choice(const Locked *locked) {
    VariantEntry *entry = locked->variant;

    if (entry == NULL)
        return;
    if (!IsUnderPostmaster || (automatic.is_on && automatic.why == NULL))
        margin_catch_up(&entry->watch, &entry->variant, holds_for_any_constants(locked));
    else if (margin_choice_is_news(&entry->watch, &entry->variant.choice,
                                   holds_for_any_constants(locked)))
        tell_choice(locked);
}

void events_watch_run(const Locked *locked, const MarginExecution *execution,
                      const MarginSketch *sketch) {
    MarginWatched watched = watched_of(locked, execution->now);
    MarginEvent told;

    if (locked->class_->watch.usual.shape == 0)
        quick_plans_take(&locked->class_->key, &locked->class_->watch);
    if (margin_tell_flip(&watched, execution, sketch, &told))
        record_for(locked, &told, execution->now);
    margin_add_to_timeline(&locked->class_->watch.timeline, execution);
    if (margin_tell_harm(&watched, &told))
        record_for(locked, &told, execution->now);
    if (margin_tell_cure(&watched, execution, &told))
        record_for(locked, &told, execution->now);
    if (!execution->was_rescued)
        return;
    watched.difference = difference_of(locked);
    if (margin_tell_rescue(&watched, execution, &told))
        record_for(locked, &told, execution->now);
}

void events_note_command(MarginEventKind kind, const StoreFilter *target, const char *detail) {
    MarginEvent told = {kind, !automatic.is_on};

    if (automatic.is_on && automatic.why == NULL)
        return;
    strlcpy(told.detail, automatic.why ?: detail, sizeof told.detail);
    record(&(MarginClassKey){.dbid = target->dbid,
                             .userid = target->userid,
                             .caller = target->userid,
                             .queryid = target->queryid},
           &told, true);
    events_write_log();
}

void events_run_automatic(const char *why, void (*work)(void *), void *argument) {
    const typeof(automatic) outer = automatic;

    automatic.is_on = true;
    automatic.why = why;
    PG_TRY();
    { work(argument); }
    PG_FINALLY();
    { automatic = outer; }
    PG_END_TRY();
}

/* ---- The log ---- */

const char *events_actor_name(Oid actor) {
    const bool may_read_catalog = IsTransactionState() && INTERRUPTS_CAN_BE_PROCESSED();

    return (may_read_catalog ? GetUserNameFromId(actor, true) : NULL) ?: psprintf("%u", actor);
}

/* It may run in an abort, whose memory is set aside, so it calls none of the statement's context
 * callbacks. Names are the user's text, and must not forge a fact or a line. */
static void log_event(const Event *event) {
    ErrorContextCallback *const callbacks = error_context_stack;
    StringInfoData facts;

    initStringInfo(&facts);
    if (event->queryid != 0)
        appendStringInfo(&facts, " queryid=" INT64_FORMAT, (int64)event->queryid);
    if (OidIsValid(event->userid))
        appendStringInfo(&facts, " userid=%u", event->userid);
    if (OidIsValid(event->dbid))
        appendStringInfo(&facts, " dbid=%u", event->dbid);
    if (event->told.before_ms > 0)
        appendStringInfo(&facts, " before_ms=%.3f", event->told.before_ms);
    if (event->told.after_ms > 0)
        appendStringInfo(&facts, " after_ms=%.3f", event->told.after_ms);
    if (OidIsValid(event->actor)) {
        appendStringInfoString(&facts, " actor=");
        escape_json(&facts, events_actor_name(event->actor));
    }
    appendStringInfoString(&facts, " detail=");
    escape_json(&facts, event->told.detail);
    error_context_stack = NULL;
    ereport(
        LOG_SERVER_ONLY,
        errmsg_internal("pg_margin event=%s%s", margin_event_name(event->told.kind), facts.data),
        errhidestmt(true), errhidecontext(true));
    error_context_stack = callbacks;
    pfree(facts.data);
}

/* While a trial has silenced the log, the events wait. */
void events_write_log(void) {
    if (likely(unlogged_from == 0) || !message_level_is_interesting(LOG_SERVER_ONLY))
        return;
    for (Event event; history_next_to_log(unlogged_from, &event);) {
        unlogged_from = event.serial + 1;
        log_event(&event);
    }
    unlogged_from = 0;
}

/* Every process sees the reload, and the postmaster tells of it. */
void events_note_switch(bool enabled) {
    if (IsUnderPostmaster && shared_by_connections())
        return;

    const Event event = history_add_switch(enabled);

    log_event(&event);
}
