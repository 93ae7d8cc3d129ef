/*
 * Noticing the events of pg_margin_events, and logging them.
 *
 * A change to a variant's choice needs no call: the store finds it when the variant is released.
 * An event is recorded under the store's locks, which cannot fail, and logged once they are gone.
 */
#pragma once

#include "shim/store/entry.h"

/* Before the class is released. sketch may be NULL. */
void events_watch_run(const Locked *locked, const MarginExecution *execution,
                      const MarginSketch *sketch);
/* An operator's action that changes no one variant. With no lock held. */
void events_note_command(MarginEventKind kind, const StoreFilter *target, const char *detail);
/* Runs work whose pins and releases are not an operator's. Their events have no actor and give why
 * as their reason. If why is NULL there are no events, as when the postmaster loads the files. */
void events_run_automatic(const char *why, void (*work)(void *), void *argument);

/* The role's name, or its number once it is dropped. */
const char *events_actor_name(Oid actor);

/* For store.c: before it lets go of a variant, and after it has let go of all. */
void events_watch_choice(const Locked *locked);
void events_write_log(void);
/* For shared.c: pg_margin.enabled has changed. */
void events_note_switch(bool enabled);
