#include "shim/trial/plan_text.h"

#include "jit/jit.h"
#include "utils/snapmgr.h"

#include "shim/trial/guard.h"

static char *print(QueryDesc *desc, bool costs, bool analyze) {
    ExplainState *es = NewExplainState();

    es->costs = costs;
    es->analyze = es->buffers = analyze;
    ExplainBeginOutput(es);
    ExplainPrintPlan(es, desc);
    ExplainEndOutput(es);
    return es->str->data;
}

char *plan_text_analyzed(QueryDesc *desc) {
    return print(desc, true, true);
}

char *plan_text(const Statement *statement, const PlannedStmt *stmt, bool costs) {
    const int settings_level = NewGUCNestLevel();
    PlannedStmt *unnamed = memcpy(palloc(sizeof *stmt), stmt, sizeof *stmt);

    unnamed->queryId = 0;
    unnamed->jitFlags = PGJIT_NONE;
    guard_hide_from_statistics();
    PushCopiedSnapshot(ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot());

    QueryDesc *desc = CreateQueryDesc(unnamed, statement->source, GetActiveSnapshot(),
                                      InvalidSnapshot, None_Receiver, statement->params, NULL, 0);

    ExecutorStart(desc, EXEC_FLAG_EXPLAIN_ONLY);

    char *text = print(desc, costs, false);

    ExecutorEnd(desc);
    FreeQueryDesc(desc);
    PopActiveSnapshot();
    AtEOXact_GUC(false, settings_level);
    return text;
}
