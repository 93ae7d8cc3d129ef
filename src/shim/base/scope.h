/* Which statements are ours to look at, from what is going on around them. */
#pragma once

#include "shim/base/compat.h"

typedef enum Command {
    COMMAND_QUERY,
    COMMAND_PLAIN_EXPLAIN,
    COMMAND_REFRESH, /* until the view's query has ended, when it becomes maintenance */
    COMMAND_MAINTENANCE
} Command;

/* A part of a text that may hold several statements. */
typedef struct TextRange {
    const char *text;
    int location;
    int length; /* 0: to the end */
} TextRange;

/* Whoever sets a field puts it back, also after an error. */
typedef struct Scope {
    Command command;
    TextRange utility; /* the command under way: a query inside it has no range of its own */
    bool guarded;
    bool steering;
    bool replaying;
    bool rescuing;
    bool on_request;             /* the check is what the user asked for, so it may take its time */
    bool in_worker;              /* for the whole life of our background worker */
    volatile bool must_give_way; /* the worker's check is to end soon, as the CPUs are busy */
    volatile bool job_is_paid_for; /* so it need not */
    volatile bool cpus_are_busy;
    volatile bool awaits_cpu; /* before its next step */
    volatile double awaited_cpu_ms;
    bool explain_plans; /* EXPLAIN is planning its own query, so the plan goes to no plan cache */
} Scope;

extern Scope scope;

bool scope_extension_exists(void);
/* Maintenance, extension scripts, dumps and parallel mode. */
bool scope_is_internal(void);

/* What is planned or run here is not the user's statement. */
static inline bool scope_is_ours(void) {
    return scope.guarded || scope.steering || scope.replaying || scope.rescuing;
}

/* Or in a cascade, or in a trigger that one has fired. */
static inline bool scope_in_foreign_key_check(void) {
    return InNoForceRLSOperation();
}

static inline bool scope_in_plain_explain(void) {
    return scope.command == COMMAND_PLAIN_EXPLAIN;
}
