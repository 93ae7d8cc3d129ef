#include "shim/store/history.h"

#include "utils/timestamp.h"

#include "shim/store/file.h"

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

void history_add(Event *event) {
    History *history = &shared()->history;
    const MarginShelf shelf = margin_event_shelf(&event->told);

    shared_lock(LOCK_EVENTS, LW_EXCLUSIVE);
    if (history->shelved[shelf] == room_on(history, shelf))
        make_room(history, shelf);
    history->shelved[shelf]++;
    event->at = event->at ?: GetCurrentTimestamp();
    event->serial = ++history->last_serial;
    history->events[history->count++] = *event;
    shared_unlock(LOCK_EVENTS);
}

static Event switch_event(const Switch *turn) {
    return turn->enabled
               ? (Event){.at = turn->at,
                         .told = {MARGIN_EVENT_ENABLED, .detail = "pg_margin.enabled was set on"}}
               : (Event){.at = turn->at,
                         .told = {MARGIN_EVENT_DISABLED,
                                  .detail = "pg_margin.enabled was set off, so every "
                                            "statement gets stock's plan"}};
}

Event history_add_switch(bool enabled) {
    History *history = &shared()->history;
    Switch *turn = &history->switches[history->switch_count % MAX_SWITCHES];

    *turn = (Switch){GetCurrentTimestamp(), enabled};
    pg_write_barrier();
    history->switch_count++;
    return switch_event(turn);
}

static int by_serial(const void *serial, const void *event) {
    const int64 other = ((const Event *)event)->serial;

    return (*(const int64 *)serial > other) - (*(const int64 *)serial < other);
}

bool history_next_to_log(int64 from, Event *out) {
    const History *history = &shared()->history;

    shared_lock(LOCK_EVENTS, LW_SHARED);

    const Event *end = history->events + history->count;
    const Event *event = bsearch(&from, history->events, history->count, sizeof *event, by_serial)
                             ?: history->events;

    while (event < end && (event->serial < from || event->logger != MyProcPid))
        event++;

    const bool found = event < end;

    if (found)
        *out = *event;
    shared_unlock(LOCK_EVENTS);
    return found;
}

static int by_time(const void *left, const void *right) {
    return timestamp_cmp_internal(((const Event *)left)->at, ((const Event *)right)->at)
               ?: by_serial(&((const Event *)left)->serial, right);
}

Event *history_list(int *count) {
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

void history_encode(StringInfo file) {
    int count;
    const Event *events = history_list(&count);

    for (const Event *event = events; event < events + count; event++) {
        const MarginEvent *told = &event->told;

        file_add_record(file, &(MarginRecord){MARGIN_EVENT_RECORD,
                                              {{.dbid = event->dbid,
                                                .userid = event->userid,
                                                .caller = event->owner,
                                                .queryid = event->queryid}},
                                              {.event = {event->at, told->kind, event->actor,
                                                         told->before_ms, told->after_ms}},
                                              {told->detail}});
    }
}

void history_load(const MarginRecord *record) {
    const MarginClassKey *key = &record->key.class_;
    const MarginSavedEvent *saved = &record->as.event;
    Event event = {
        .at = saved->at,
        .userid = key->userid,
        .dbid = key->dbid,
        .queryid = key->queryid,
        .actor = saved->actor,
        .owner = key->caller,
        .told = {saved->kind, OidIsValid(saved->actor), saved->before_ms, saved->after_ms}};

    strlcpy(event.told.detail, record->texts[0], sizeof event.told.detail);
    history_add(&event);
}
