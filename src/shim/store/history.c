#include "shim/store/history.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#define EVENTS_PER_LOCK 64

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

/* The index of the first event at or after this serial. */
static int place_of(const History *history, int64 serial) {
    int low = 0;

    for (int high = history->count; low < high;) {
        const int middle = (low + high) / 2;

        if (history->events[middle].serial < serial)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool history_next_to_log(int64 from, Event *out) {
    const History *history = &shared()->history;

    shared_lock(LOCK_EVENTS, LW_SHARED);

    const Event *end = history->events + history->count;
    const Event *event = history->events + place_of(history, from);

    while (event < end && event->logger != MyProcPid)
        event++;

    const bool found = event < end;

    if (found)
        *out = *event;
    shared_unlock(LOCK_EVENTS);
    return found;
}

static int copy_events(int64 from, Event out[EVENTS_PER_LOCK]) {
    const History *history = &shared()->history;

    shared_lock(LOCK_EVENTS, LW_SHARED);

    const int first = place_of(history, from);
    const int count = Min(history->count - first, EVENTS_PER_LOCK);

    memcpy(out, history->events + first, count * sizeof *out);
    shared_unlock(LOCK_EVENTS);
    return count;
}

/* Takes the switch with this number, if it was made by that time. */
static bool take_switch(uint32 *number, TimestampTz by, Event *out) {
    const History *history = &shared()->history;
    const uint32 count = *(volatile const uint32 *)&history->switch_count;

    pg_read_barrier();
    *number = Max(*number, count - Min(count, MAX_SWITCHES));
    if (*number == count || history->switches[*number % MAX_SWITCHES].at > by)
        return false;
    *out = switch_event(&history->switches[(*number)++ % MAX_SWITCHES]);
    return true;
}

void history_read(void (*read)(const Event *event, void *context), void *context) {
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "pg_margin events", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    Event events[EVENTS_PER_LOCK];
    Event turn;
    uint32 next_switch = 0;
    int64 from = 0;

    for (int count = EVENTS_PER_LOCK; count == EVENTS_PER_LOCK; MemoryContextReset(scratch)) {
        count = copy_events(from, events);
        for (int i = 0; i < count; i++) {
            while (take_switch(&next_switch, events[i].at, &turn))
                read(&turn, context);
            read(&events[i], context);
            from = events[i].serial + 1;
        }
    }
    while (take_switch(&next_switch, DT_NOEND, &turn))
        read(&turn, context);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}

static void encode_event(const Event *event, void *writer) {
    FileWriter *file = writer;
    const MarginEvent *told = &event->told;

    file_add_record(file->pending, &(MarginRecord){MARGIN_EVENT_RECORD,
                                                   {{.dbid = event->dbid,
                                                     .userid = event->userid,
                                                     .caller = event->owner,
                                                     .queryid = event->queryid}},
                                                   {.event = {event->at, told->kind, event->actor,
                                                              told->before_ms, told->after_ms}},
                                                   {told->detail}});
    file_flush(file);
}

void history_encode(FileWriter *file) {
    file_add_header(file->pending, SERVER_MAJOR);
    history_read(encode_event, file);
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
