/*
 * The store's files: pins and controls at each change, and all of it with the history from time to
 * time and at a shutdown. The pin file is the newest, so it has the last word on what is pinned.
 */
#pragma once

#include "shim/store/store.h"

/* In the postmaster: makes the shared store, loads the files into it, and saves it at exit. */
void persist_install_hooks(void);

/* After an operator has changed this database's pins or controls, with no lock held. Writes their
 * file, waits for the mirror, and warns if either failed. */
void persist_pins(void);
/* The same after a release, which also drops the restored ones that wait. Returns how many did. */
int persist_release(const StoreFilter *released);
/* After entries were removed that a crash must not bring back. */
void persist_forgetting(void);

/* Each writes what is out of date, and reports a failure at this level. */
bool persist_write_pins(int level);
bool persist_write_store(int level);
