/* Runs the reading part of one plan, unseen by the user. */
#pragma once

#include "shim/base/compat.h"

#include "shim/planner/describe.h"
#include "shim/trial/answer.h"
#include "shim/trial/kept_rows.h"

#include "border/check.h"

typedef struct TrialOptions {
    double limit_ms;
    double deadline_ms;
    uint64 rows_wanted;   /* 0: all */
    char **analyzed;      /* gets the EXPLAIN ANALYZE text of a run that finishes */
    Description *counted; /* gets row counts, also from a run that is cut off */
    AnswerForm answer;
    bool serial;        /* the real run gets no parallel workers */
    KeptRows *keeps;    /* in a rescue or a rehearsal, which run on an execution's own snapshot */
    uint32 risks;       /* it fails or gives way where one of these MarginRisk comes true */
    double *compile_ms; /* if given, the plan keeps its JIT, and this gets what that took */
    double most_reads;  /* 0 sets no limit */
} TrialOptions;

/* Ends the trial under way, if any. It may be called from a signal handler. */
void trial_cut_short(void);
MarginTrial trial_run(const Statement *statement, const PlannedStmt *stmt,
                      const TrialOptions *options);
