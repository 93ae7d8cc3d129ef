#include "shim/store/events.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "utils/json.h"
#include "utils/timestamp.h"

#include "shim/base/settings.h"
#include "shim/store/quick_plans.h"

static struct {
    bool is_on;
    const char *why;
} automatic;

/* The first event that this process has yet to log; 0 if there is none. */
static int64 unlogged_from;

/* ---- Recording ---- */

static int room_on(const History *history, MarginShelf shelf) {
    return history->capacity / (shelf == MARGIN_SHELF_COMMANDS ? 2 : 4);
}

static void make_room(History *history, MarginShelf shelf) {
    MarginTenant *tenants = history->tenants;
    size_t count = 0;
    int kept = 0;

    for (Event *event = history->events; event < history->events + history->count; event++)
        if (margin_event_shelf(&event->told) == shelf)
            tenants[count++] = (MarginTenant){event, event->owner, (double)event->serial};
    count = margin_choose_victims(tenants, count);
    for (size_t i = 0; i < count; i++)
        ((Event *)tenants[i].entry)->serial = 0;
    history->shelved[shelf] -= (int)count;
    for (int i = 0; i < history->count; i++)
        if (history->events[i].serial != 0)
            history->events[kept++] = history->events[i];
    history->count = kept;
}

/* The operator is the role that was set, also in a function or a replay that runs as another. */
static void record(const MarginClassKey *key, const MarginEvent *told, bool is_logged) {
    History *history = &shared()->history;
    const MarginShelf shelf = margin_event_shelf(told);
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
    shared_lock(LOCK_EVENTS, LW_EXCLUSIVE);
    if (history->shelved[shelf] == room_on(history, shelf))
        make_room(history, shelf);
    history->shelved[shelf]++;
    event.at = GetCurrentTimestamp();
    event.serial = ++history->last_serial;
    history->events[history->count++] = event;
    shared_unlock(LOCK_EVENTS);
    if (is_logged && unlogged_from == 0)
        unlogged_from = event.serial;
}

static void record_for(const Held *held, const MarginEvent *told, TimestampTz now) {
    record(&held->class_->key, told,
           margin_take_event_log_turn(&held->class_->watch, told, settings.log_interval * 1000.0,
                                      now));
}

static bool holds_for_any_constants(const Held *held) {
    return held->class_->class_.pinned_variant == held->variant->key.variant;
}

static MarginWatched watched_of(const Held *held, TimestampTz now) {
    VariantEntry *entry = held->variant;

    if (entry == NULL)
        return (MarginWatched){&held->class_->watch, .difference = "", .now = now};
    return (MarginWatched){&held->class_->watch,
                           &entry->watch,
                           &entry->variant,
                           holds_for_any_constants(held),
                           "",
                           automatic.why,
                           now};
}

static const char *difference_of(const Held *held) {
    return store_peek_texts(held).of[MARGIN_TEXT_CHOICE_DIFFERENCE];
}

static pg_noinline void tell_choice(const Held *held) {
    MarginWatched watched = watched_of(held, GetCurrentTimestamp());
    MarginEvent told;

    watched.difference = difference_of(held);
    while (margin_tell_choice(&watched, &told))
        record_for(held, &told, watched.now);
}

void events_watch_choice(const Held *held) {
    VariantEntry *entry = held->variant;

    if (entry == NULL)
        return;
    if (!IsUnderPostmaster || (automatic.is_on && automatic.why == NULL))
        margin_catch_up(&entry->watch, &entry->variant, holds_for_any_constants(held));
    else if (margin_choice_is_news(&entry->watch, &entry->variant.choice,
                                   holds_for_any_constants(held)))
        tell_choice(held);
}

void events_watch_run(const Held *held, const MarginExecution *execution,
                      const MarginSketch *sketch) {
    MarginWatched watched = watched_of(held, execution->now);
    MarginEvent told;

    if (held->class_->watch.usual.shape == 0)
        quick_plans_take(&held->class_->key, &held->class_->watch);
    if (margin_tell_flip(&watched, execution, sketch, &told))
        record_for(held, &told, execution->now);
    if (!execution->was_rescued)
        return;
    watched.difference = difference_of(held);
    if (margin_tell_rescue(&watched, execution, &told))
        record_for(held, &told, execution->now);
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

static int by_serial(const void *serial, const void *event) {
    const int64 other = ((const Event *)event)->serial;

    return (*(const int64 *)serial > other) - (*(const int64 *)serial < other);
}

static bool take_unlogged(Event *out) {
    const History *history = &shared()->history;

    shared_lock(LOCK_EVENTS, LW_SHARED);

    const Event *end = history->events + history->count;
    const Event *event =
        bsearch(&unlogged_from, history->events, history->count, sizeof *event, by_serial)
            ?: history->events;

    while (event < end && (event->serial < unlogged_from || event->logger != MyProcPid))
        event++;

    const bool found = event < end;

    if (found)
        *out = *event;
    unlogged_from = found ? event->serial + 1 : 0;
    shared_unlock(LOCK_EVENTS);
    return found;
}

/* While a trial has silenced the log, the events wait. */
void events_write_log(void) {
    if (likely(unlogged_from == 0) || !message_level_is_interesting(LOG_SERVER_ONLY))
        return;
    for (Event event; take_unlogged(&event);)
        log_event(&event);
}

/* ---- The off switch ---- */

static Event switch_event(const Switch *turn) {
    return turn->enabled
               ? (Event){.at = turn->at,
                         .told = {MARGIN_EVENT_ENABLED, .detail = "pg_margin.enabled was set on"}}
               : (Event){.at = turn->at,
                         .told = {MARGIN_EVENT_DISABLED,
                                  .detail = "pg_margin.enabled was set off, so every "
                                            "statement gets stock's plan"}};
}

/* Every process sees the reload, and the postmaster tells of it. It takes no lock. */
void events_note_switch(bool enabled) {
    if (IsUnderPostmaster && shared_by_connections())
        return;

    History *history = &shared()->history;
    Switch *turn = &history->switches[history->switch_count % MAX_SWITCHES];

    *turn = (Switch){GetCurrentTimestamp(), enabled};
    pg_write_barrier();
    history->switch_count++;

    const Event event = switch_event(turn);

    log_event(&event);
}

/* ---- Reading ---- */

static int by_time(const void *left, const void *right) {
    return timestamp_cmp_internal(((const Event *)left)->at, ((const Event *)right)->at)
               ?: by_serial(&((const Event *)left)->serial, right);
}

Event *events_list(int *count) {
    const History *history = &shared()->history;
    const int switches = (int)Min(*(volatile uint32 *)&history->switch_count, MAX_SWITCHES);
    Event *events = palloc((history->capacity + MAX_SWITCHES) * sizeof *events);

    shared_lock(LOCK_EVENTS, LW_SHARED);
    *count = history->count;
    memcpy(events, history->events, *count * sizeof *events);
    shared_unlock(LOCK_EVENTS);
    for (int i = 0; i < switches; i++)
        events[(*count)++] = switch_event(&history->switches[i]);
    qsort(events, *count, sizeof *events, by_time);
    return events;
}
