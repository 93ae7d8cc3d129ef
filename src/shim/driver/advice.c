#include "shim/driver/advice.h"

#include "commands/defrem.h"
#include "statistics/statistics.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "shim/advice/demands.h"
#include "shim/advice/index_advice.h"
#include "shim/advice/plan_advice.h"
#include "shim/plan/scan_statistics.h"
#include "shim/trial/guard.h"
#include "shim/trial/trial.h"

#define MAX_SURPRISES 3
#define MAX_STATISTICS_TARGET 10000

#define FINDING_MS 1000

typedef struct Findings {
    const Statement *statement;
    const PlannedStmt *stmt;
    const Description *counted;
    MarginCountedRun runs[2]; /* of the default plan and the winner */
    int run_count;
    List *all;
} Findings;

static const char *column_name(Oid table, int column) {
    return quote_identifier(get_attname(table, (AttrNumber)column, false));
}

static char *column_list(const ScanStatistics *scan) {
    StringInfoData out;
    int listed = 0;

    initStringInfo(&out);
    for (int column = -1;
         (column = bms_next_member(scan->columns, column)) >= 0 && listed < STATS_MAX_DIMENSIONS;)
        appendStringInfo(&out, "%s%s", listed++ > 0 ? ", " : "", column_name(scan->table, column));
    return out.data;
}

static char *statistics_name(const ScanStatistics *scan) {
    char *label = psprintf("stat_%04x", bms_hash_value(scan->columns) % 0x10000);

    return advice_qualified(
        scan->table, makeObjectName(get_rel_name(advice_whole_table(scan->table)), NULL, label));
}

static Advice advise(MarginCause cause, unsigned causes, const MarginSurprise *surprise,
                     const ScanStatistics *scan) {
    const char *table = advice_table_name(scan->table);
    const char *analyze = psprintf("ANALYZE %s;", table);
    const char *rows =
        psprintf("expected %.0f rows, found %.0f", surprise->expected_rows, surprise->actual_rows);

    if (cause == MARGIN_STALE_STATISTICS)
        return (Advice){"stale statistics", scan->table,
                        psprintf("The statistics of %s are %s: %s.", table,
                                 scan->facts.analyzed ? "stale" : "missing", rows),
                        analyze};
    if (cause == MARGIN_CORRELATED_COLUMNS)
        return (Advice){
            "correlated columns", scan->table,
            psprintf("Columns %s of %s are correlated: %s.", column_list(scan), table, rows),
            psprintf("CREATE STATISTICS IF NOT EXISTS %s (dependencies, mcv) ON %s FROM %s; %s",
                     statistics_name(scan), column_list(scan), table, analyze)};
    if (cause == MARGIN_LATE_MATCH)
        return (Advice){"late match", scan->table,
                        psprintf("A walk of %s that was to stop early matches late: expected to "
                                 "read %.0f rows, read %.0f.",
                                 table, surprise->expected_rows, surprise->actual_rows)};

    const char *column = column_name(scan->table, scan->missing_column);
    int target = Min(MAX_STATISTICS_TARGET, Max(1000, 10 * scan->common_values));

    return (Advice){
        "missing value", scan->table,
        psprintf("The value sought in column %s of %s is missing from the statistics: %s.", column,
                 table, rows),
        (causes & MARGIN_STALE_STATISTICS) != 0
            ? analyze
            : psprintf("ALTER TABLE %s ALTER COLUMN %s SET STATISTICS %d; %s", table, column,
                       target, analyze)};
}

static List *add_once(List *all, Advice advice) {
    ListCell *cell;

    foreach (cell, all)
        if (advice_whole_table(((Advice *)lfirst(cell))->table) ==
                advice_whole_table(advice.table) &&
            strcmp(((Advice *)lfirst(cell))->cause, advice.cause) == 0)
            return all;
    return lappend(all, memcpy(palloc(sizeof advice), &advice, sizeof advice));
}

/* It calls the statement's operators on values from the statistics, so it runs guarded. */
static void add_findings(void *argument) {
    Findings *findings = argument;
    const Description *counted = findings->counted;
    MarginSurprise surprises[MAX_SURPRISES];
    int count = margin_find_surprises(&counted->plan, surprises, MAX_SURPRISES);

    for (int i = 0; i < count; i++) {
        ScanStatistics scan =
            scan_statistics(findings->stmt, (Scan *)counted->sources[surprises[i].node]);
        unsigned causes = margin_causes(&surprises[i], &scan.facts);

        for (unsigned cause = 1; cause <= causes; cause <<= 1)
            if ((causes & cause) != 0)
                findings->all =
                    add_once(findings->all, advise(cause, causes, &surprises[i], &scan));
    }
}

static void add_habits(void *argument) {
    Findings *findings = argument;

    findings->all = list_concat(
        findings->all, plan_advice(unconstify(PlannedStmt *, findings->stmt), findings->counted));
}

static void add_run(void *argument) {
    Findings *findings = argument;

    findings->runs[findings->run_count] = demands_of(findings->stmt, findings->counted);
    findings->run_count++;
}

static void add_indexes(void *argument) {
    Findings *findings = argument;
    bool has_cure = false;
    ListCell *cell;

    foreach (cell, findings->all)
        has_cure |= ((Advice *)lfirst(cell))->cure != NULL;
    findings->all = list_concat(findings->all, index_advice(findings->statement, findings->runs,
                                                            findings->run_count, has_cure));
}

int advice_winner(const Check *check) {
    const MarginFinding *finding = &check->result->variant.finding;

    return finding->outcome == MARGIN_MEASURED && finding->rival_ms > 0 &&
                   finding->rival_ms < finding->default_ms
               ? check->result->rival
               : 0;
}

/* The winner often reads whole what the default plan only probed, and so shows its true size. */
List *advice_find(Check *check, double budget_ms, bool charged) {
    const int plans[] = {0, advice_winner(check)};
    const int count = plans[1] > 0 ? 2 : 1;
    Findings findings = {check->statement};

    for (int i = 0; i < count && budget_ms > 0; i++) {
        Description *counted = &check->descriptions[plans[i]];
        MarginTrial trial = trial_run(check->statement, check->plans[plans[i]],
                                      &(TrialOptions){budget_ms / (count - i), .counted = counted});

        counters_add_trial(trial.elapsed_ms, charged);
        budget_ms -= trial.elapsed_ms;
        findings.stmt = check->plans[plans[i]];
        findings.counted = counted;
        guard_run(&(Guarded){add_findings, NULL, &findings, FINDING_MS});
        if (i == 0)
            guard_run(&(Guarded){add_habits, NULL, &findings, FINDING_MS});
        guard_run(&(Guarded){add_run, NULL, &findings, FINDING_MS});
    }
    /* Without the winner's run, an index that serves it could be overlooked. */
    if (findings.run_count == count)
        guard_run(&(Guarded){add_indexes, NULL, &findings, FINDING_MS});
    return findings.all;
}
