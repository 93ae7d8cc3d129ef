#include "shim/trial/plan_text.h"

#include "jit/jit.h"
#include "optimizer/optimizer.h"
#include "utils/queryenvironment.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "shim/base/scope.h"
#include "shim/trial/effects.h"
#include "shim/trial/silence.h"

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

/* The planner is not shown a trigger's transition tables, so empty ones stand in for them. */
static QueryEnvironment *empty_transition_tables(const PlannedStmt *stmt) {
    QueryEnvironment *environment = create_queryEnv();
    ListCell *cell;

    foreach (cell, stmt->rtable) {
        const RangeTblEntry *rte = lfirst(cell);

        if (rte->rtekind != RTE_NAMEDTUPLESTORE || !OidIsValid(rte->relid) ||
            get_ENR(environment, rte->enrname) != NULL)
            continue;

        EphemeralNamedRelation table = palloc(sizeof *table);

        *table = (EphemeralNamedRelationData){
            {.name = rte->enrname, .reliddesc = rte->relid, .enrtype = ENR_NAMED_TUPLESTORE},
            tuplestore_begin_heap(false, false, work_mem)};
        register_ENR(environment, table);
    }
    return environment;
}

/*
 * The pruning of partitions is all that starting a plan evaluates. Without it the plan needs no
 * parameter values, and the volatile functions that it names do no harm under guard.
 */
static void start(const Statement *statement, QueryDesc *desc) {
    const bool inert = statement_lacks_values(statement) ||
                       (scope.guarded && contain_volatile_functions((Node *)statement->query));
    const int flags = inert ? compat_skip_pruning(desc) : 0;

    effects_allow_functions(inert);
    ExecutorStart(desc, EXEC_FLAG_EXPLAIN_ONLY | flags);
    effects_allow_functions(false);
}

char *plan_text(const Statement *statement, const PlannedStmt *stmt, bool costs) {
    const int settings_level = NewGUCNestLevel();
    PlannedStmt *unnamed = memcpy(palloc(sizeof *stmt), stmt, sizeof *stmt);

    unnamed->queryId = 0;
    unnamed->jitFlags = PGJIT_NONE;
    silence_statistics();
    PushCopiedSnapshot(ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot());

    QueryDesc *desc =
        CreateQueryDesc(unnamed, statement->source, GetActiveSnapshot(), InvalidSnapshot,
                        None_Receiver, statement->params, empty_transition_tables(stmt), 0);

    start(statement, desc);

    char *text = print(desc, costs, false);

    ExecutorEnd(desc);
    FreeQueryDesc(desc);
    PopActiveSnapshot();
    AtEOXact_GUC(false, settings_level);
    return text;
}
