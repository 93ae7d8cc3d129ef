/* Does what the core's check asks for: plans rivals and runs trials. Of what it
 * learns, it stores only that a trial overran. */
#pragma once

#include "shim/planner/describe.h"
#include "shim/trial/trial.h"

#include "border/check.h"

/* A call on request fails if the default plan is not made again, however busy the machine. */
#define PATIENT_MS 10000

typedef struct CheckRequest {
    MarginPurpose purpose;
    const MarginMemory *memory;
    MarginOccasion occasion;
    MarginSight sight;
    PlannedStmt *planned; /* in this transaction, so its relations are locked */
    MarginSettings settings;
    double cutoff;
    bool choice_failed;
    bool explicit_; /* the user asked for it, as for EXPLAIN ANALYZE, so the share is not charged */

    bool analyzes;  /* keep each trial's EXPLAIN ANALYZE text */
    bool *met_lock; /* optional: is set if a planning or a trial would have had to wait for one */

    /* In a rescue. */
    MarginRunning paused;
    KeptRows *keeps;
} CheckRequest;

typedef struct Check {
    const Statement *statement;
    MemoryContext context; /* holds this and all that it points to */
    MarginCheck *core;
    const MarginCheckResult *result;
    PlannedStmt *plans[MARGIN_MAX_CANDIDATES];
    Description descriptions[MARGIN_MAX_CANDIDATES];
    uint32 risks[MARGIN_MAX_CANDIDATES]; /* sets of MarginRisk */
    bool met_tie;                        /* at the edge of a page */
    char *analyzed[MARGIN_MAX_CANDIDATES];
    List *facts; /* from planning the default */
    AnswerForm answer;
    MarginTrial answering; /* the one whose rows a rescue returns, if any */
} Check;

/* A rescue is begun, and then continued at each pause up to a step that is not ours to take. */
Check *check_begin(const Statement *statement, const CheckRequest *request);
MarginStep check_continue(Check *check, const CheckRequest *request);
/* NULL if not even the default plan could be made again. */
Check *check_run(const Statement *statement, const CheckRequest *request);
MarginCandidate check_candidate(Check *check, int candidate);
MarginAudit check_audit(const Check *check);
void check_free(Check *check);

/* One connection races a class at a time. The turn also ends with an abort. */
bool check_take_turn(const MarginClassKey *key);
void check_end_turn(const MarginClassKey *key);
