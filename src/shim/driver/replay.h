/* Takes up a sample again as its own role, read-only, in a subtransaction that is rolled back. */
#pragma once

#include "shim/driver/inspect.h"
#include "shim/store/store.h"

typedef struct Replay {
    Oid userid;
    const char *text;
    List *parameter_types;
    List *parameters;
    List *settings; /* names and values */
    bool only_these_settings;
    int cursor_options;
    bool only_reads; /* the work gets a statement that has not been planned */
    bool met_lock;   /* is set if that is why the statement could not be read */
} Replay;

typedef void (*ReplayWork)(Inspection *inspection, void *argument);

Replay replay_of(Oid userid, const Texts *texts);
/* Returns the message of the error that stopped it, or NULL. A cancel is raised as usual. */
char *replay_run(Replay *replay, ReplayWork work, void *argument);

/* Its message, unless that may quote a value which the caller may not see. */
char *replay_error_text(const ErrorData *error);
