/*
 * EXPLAIN ends the executor while the plan's group in the output is still open. Adding our
 * properties then puts them in the right place in every format, on every version.
 */
#include "shim/hooks/explain.h"

#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/inspect.h"

typedef struct Explaining {
    ExplainState *es;
    const Query *query;
    const PlannedStmt *stmt; /* once it has been planned */
    Account account;
    /* For a statement that was not checked, what a check would find. */
    Query *pristine;
    const char *source;
    int cursor_options;
    ParamListInfo params;
} Explaining;

static ExplainOneQuery_hook_type next_explain;
static Explaining *current;

void explain_note_account(const Query *query, const PlannedStmt *stmt, const Account *account) {
    if (current == NULL || current->query != query)
        return;
    current->stmt = stmt;
    scope.explain_plans = false;
    current->account = *account;
    if (current->pristine != NULL && account->skip == MARGIN_SKIP_NONE &&
        account->finding.outcome == MARGIN_UNCHECKED && account->state == MARGIN_NO_CHOICE)
        current->account.finding = inspect_finding(current->pristine, current->source,
                                                   current->cursor_options, current->params);
}

static void add_properties(ExplainState *es, const Account *account) {
    const MarginFinding *finding = &account->finding;

    ExplainPropertyText("Outcome", margin_outcome_name(finding->outcome), es);
    if (account->skip != MARGIN_SKIP_NONE)
        ExplainPropertyText("Reason", margin_skip_name(account->skip), es);
    else if (finding->obstacle != MARGIN_NO_OBSTACLE)
        ExplainPropertyText("Reason", margin_obstacle_text(finding->obstacle), es);
    if (finding->outcome > MARGIN_ONLY)
        ExplainPropertyFloat("Margin", NULL, finding->margin, 4, es);
    if (finding->outcome > MARGIN_UNCHECKED)
        ExplainPropertyFloat("Bound", NULL, finding->bound, 4, es);
    if (finding->outcome > MARGIN_UNCHECKED && settings.eager_penalty > 0) {
        ExplainPropertyFloat("Eager Penalty", NULL, finding->penalty, 2, es);
        ExplainPropertyFloat("Rival Eager Penalty", NULL, finding->rival_penalty, 2, es);
    }
    if (account->state != MARGIN_NO_CHOICE)
        ExplainPropertyText("Verdict", margin_state_name(account->state), es);
}

pg_attribute_hot void explain_add_account(const PlannedStmt *stmt, double rescued_ms) {
    if (current == NULL || current->stmt != stmt || !(settings.explain || rescued_ms > 0))
        return;

    ExplainState *es = current->es;
    const bool as_text = es->format == EXPLAIN_FORMAT_TEXT;

    if (as_text) {
        appendStringInfoSpaces(es->str, es->indent * 2);
        appendStringInfoString(es->str, "pg_margin:\n");
    }
    es->indent += as_text;
    ExplainOpenGroup("pg_margin", "pg_margin", true, es);
    if (settings.explain)
        add_properties(es, &current->account);
    if (rescued_ms > 0)
        ExplainPropertyFloat("Rescued After", "ms", rescued_ms, 3, es);
    ExplainCloseGroup("pg_margin", "pg_margin", true, es);
    es->indent -= as_text;
}

static void on_explain(Query *query, int cursor_options, IntoClause *into, ExplainState *es,
                       const char *source, ParamListInfo params, QueryEnvironment *environment) {
    Explaining explaining = {
        es,     query,          .pristine = settings.explain ? copyObject(query) : NULL,
        source, cursor_options, params};
    Explaining *outer = current;

    current = &explaining;
    scope.explain_plans = true;
    PG_TRY();
    { next_explain(query, cursor_options, into, es, source, params, environment); }
    PG_FINALLY();
    {
        current = outer;
        scope.explain_plans = outer != NULL && outer->stmt == NULL;
    }
    PG_END_TRY();
}

void explain_install_hooks(void) {
    next_explain = ExplainOneQuery_hook != NULL ? ExplainOneQuery_hook : compat_explain_one_query;
    ExplainOneQuery_hook = on_explain;
}
