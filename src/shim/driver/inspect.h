/* A statement that is looked at on request, outside its own planning. */
#pragma once

#include "shim/driver/check.h"

typedef struct Inspection {
    Statement statement;
    PlannedStmt *planners;
    MarginOutline outline; /* of that plan */
    MarginMemory memory;
    CheckRequest request; /* for the caller to adjust; as it stands it runs no trial */
    MarginSkip skip;      /* why it has no rivals to look for, if so */
    MarginObstacle hazard;
} Inspection;

/* Raises a clear error unless the text is one SELECT, INSERT, UPDATE, DELETE or MERGE. With no
 * param_types, those of any parameters are inferred. With unwrap, that may stand inside the
 * EXPLAIN, PREPARE or other command that it came in. */
Query *inspect_parse(const char *text, const Oid *param_types, int param_count, bool unwrap);
/* Plans it as stock would, and raises an error if the caller may not run it. With
 * CURSOR_OPT_GENERIC_PLAN, its default plan is the generic one. */
Inspection *inspect(Query *query, const char *source, int cursor_options, ParamListInfo params);
/* Only recognises it, and so needs no privilege and evaluates nothing. */
Inspection *inspect_unplanned(Query *query, const char *source, int cursor_options,
                              ParamListInfo params);

/* Lets the check run trials within trial_budget, or raises an error that says why it cannot. */
void inspect_allow_trials(Inspection *inspection, MarginPurpose purpose);
/* Raises an error if this is no place for a check. */
void inspect_require_own_turn(void);
/* For a check that is not stored: it then looks for the pinned plan, and chooses it. */
void inspect_take_pin_for_verdict(Inspection *inspection);
Check *inspect_check(Inspection *inspection);
MarginFinding inspect_finding(Query *query, const char *source, int cursor_options,
                              ParamListInfo params);
