#include "shim/driver/inspect.h"

#include <math.h>

#include "access/xact.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/utility.h"
#include "utils/timestamp.h"

#include "border/feedback.h"
#include "shim/base/jit.h"
#include "shim/base/permissions.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/call.h"
#include "shim/statement/hazard.h"
#include "shim/statement/pin_lookup.h"
#include "shim/store/controls.h"
#include "shim/store/store.h"
#include "shim/trial/plan_text.h"
#include "shim/trial/trial.h"

/* Error positions are in the inspected text, not in the call that passed it. */
static void locate_error(void *text) {
    int position = geterrposition();

    if (position > 0) {
        errposition(0);
        internalerrposition(position);
        internalerrquery(text);
    }
}

static Node *unwrapped(Node *command) {
    Node *inner = IsA(command, ExplainStmt)         ? ((ExplainStmt *)command)->query
                  : IsA(command, PrepareStmt)       ? ((PrepareStmt *)command)->query
                  : IsA(command, CreateTableAsStmt) ? ((CreateTableAsStmt *)command)->query
                  : IsA(command, DeclareCursorStmt) ? ((DeclareCursorStmt *)command)->query
                  : IsA(command, CopyStmt)          ? ((CopyStmt *)command)->query
                                                    : NULL;

    if (IsA(command, SelectStmt))
        ((SelectStmt *)command)->intoClause = NULL;
    return inner != NULL ? unwrapped(inner) : command;
}

static void refuse_text(const char *message, const char *hint) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("%s", message),
            errhint("%s", hint));
}

Query *inspect_parse(const char *text, const Oid *param_types, int param_count, bool unwrap) {
    const char *kinds = "Pass one SELECT, INSERT, UPDATE, DELETE or MERGE statement.";
    ErrorContextCallback context = {error_context_stack, locate_error, (void *)text};

    error_context_stack = &context;

    List *commands = raw_parser(text, RAW_PARSE_DEFAULT);

    if (list_length(commands) != 1)
        refuse_text(commands == NIL ? "query is empty" : "query has more than one statement",
                    kinds);

    RawStmt *raw = linitial(commands);

    if (unwrap)
        raw->stmt = unwrapped(raw->stmt);

    Oid *inferred = NULL;
    int inferred_count = 0;
    Query *query = param_count > 0
                       ? parse_analyze_fixedparams(raw, text, param_types, param_count, NULL)
                       : parse_analyze_varparams(raw, text, &inferred, &inferred_count, NULL);

    if (query->commandType == CMD_UTILITY)
        refuse_text(psprintf("%s is a utility command, which has no plan to check",
                             CreateCommandName(query->utilityStmt)),
                    kinds);

    List *queries = QueryRewrite(query);

    if (list_length(queries) != 1 || linitial_node(Query, queries)->commandType == CMD_UTILITY)
        refuse_text("query is rewritten by a rule into something other than one statement",
                    "Pass the rule's own statements one at a time.");
    error_context_stack = context.previous;
    return linitial(queries);
}

Inspection *inspect_unplanned(Query *query, const char *source, int cursor_options,
                              ParamListInfo params) {
    Inspection *inspection = palloc0(sizeof *inspection);

    inspection->skip =
        pin_lookup_identify(&inspection->statement, query, source, cursor_options, params);
    /* Asked for, it is looked at like any other. */
    if (inspection->skip == MARGIN_SKIP_NO_USER_TABLE)
        inspection->skip = MARGIN_SKIP_NONE;
    inspection->statement.query = query;
    return inspection;
}

static Inspection *plan_inspected(Query *query, const char *source, int cursor_options,
                                  ParamListInfo params) {
    Query *unplanned = copyObject(query);
    Inspection *inspection = inspect_unplanned(query, source, cursor_options, params);
    Statement *statement = &inspection->statement;
    CheckRequest *request = &inspection->request;
    const bool generic = (cursor_options & CURSOR_OPT_GENERIC_PLAN) != 0;
    Planning planning = {0};
    int workers;

    unplanned->queryId = 0;
    steering_plan(statement, unplanned, generic ? NULL : params, &planning);
    inspection->planners = planning.stmt;
    if (inspection->skip != MARGIN_SKIP_NONE)
        return inspection;

    statement->generic = generic ? planning.stmt : NULL;
    statement_rekey(statement);
    store_recall(&statement->key, &inspection->memory);
    inspection->hazard = hazard_of(query);

    const MarginSettings core = settings_for_core();
    const MarginCall call =
        call_facts(call_lasting_obstacle(statement, controls_find(&statement->key.class_)));
    const MarginPlanned planned = describe_planning(statement, &planning, &workers);

    inspection->skip = planned.skip;
    inspection->outline = planned.outline;
    *request = (CheckRequest){MARGIN_DECIDE,    &inspection->memory, margin_occasion(&core, &call),
                              planned.sight,    planning.stmt,       core,
                              .explicit_ = true};
    request->occasion.obstacle = request->occasion.obstacle ?: MARGIN_EXPLAINING;
    request->occasion.now = GetCurrentTimestamp();
    return inspection;
}

void inspect_require_own_turn(void) {
    if (IsInParallelMode() || scope.guarded)
        ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
                errmsg("cannot check a statement during a parallel operation or a trial"));
}

Inspection *inspect(Query *query, const char *source, int cursor_options, ParamListInfo params) {
    Inspection *inspection = plan_inspected(query, source, cursor_options, params);

    /* As for EXPLAIN, permissions are checked, and other extensions may audit or deny it. */
    pfree(plan_text(&inspection->statement, inspection->planners, false));
    return inspection;
}

static void refuse_trials(const char *reason, const char *hint) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot run trials of this statement"),
            errdetail("No trial is possible because %s.", reason), errhint("%s", hint));
}

/* No other trial compiles. One that is cut off has shown what that takes, but not what the rest
 * does.
 */
static void time_compiling(Inspection *inspection) {
    const MarginSight *sight = &inspection->request.sight;
    MarginExecution run = {.shape = sight->shape, .band = sight->band};
    MarginTrial trial =
        trial_run(&inspection->statement, inspection->planners,
                  &(TrialOptions){settings.trial_budget / 2.0, .compile_ms = &run.compile_ms});

    if (run.compile_ms == 0)
        return;
    if (trial.ending == MARGIN_FINISHED && settings.debug_page_time == 0) {
        run.compile_ms *= trial.ms / trial.elapsed_ms;
        run.ms = trial.ms;
    } else {
        trial = trial_run(&inspection->statement, inspection->planners,
                          &(TrialOptions){Min(run.compile_ms, settings.trial_budget / 2.0)});
        run.ms = run.compile_ms + (trial.ending == MARGIN_FINISHED ? trial.ms : run.compile_ms);
    }
    margin_note_compiling(&inspection->memory.class_, &run);
}

void inspect_allow_trials(Inspection *inspection, MarginPurpose purpose) {
    const char *without = "pg_margin_explain() without run_trials compares its plans by estimate.";

    if (inspection->skip != MARGIN_SKIP_NONE)
        refuse_trials(margin_skip_text(inspection->skip),
                      "It always runs as it would without pg_margin.");
    if (inspection->hazard != MARGIN_NO_OBSTACLE)
        refuse_trials(margin_obstacle_text(inspection->hazard), without);
    if (statement_lacks_values(&inspection->statement))
        refuse_trials("its parameters have no values", "Write constants in their place.");
    if (IsolationIsSerializable())
        refuse_trials(margin_obstacle_text(MARGIN_SERIALIZABLE), "Use another isolation level.");
    if (settings.trial_budget == 0)
        refuse_trials(margin_obstacle_text(MARGIN_NO_BUDGET), "Raise pg_margin.trial_budget.");
    inspection->request.purpose = purpose;
    inspection->request.occasion.obstacle = MARGIN_NO_OBSTACLE;
    inspection->request.occasion.allowance_ms = INFINITY;
    inspection->request.occasion.offline = true;
    if (inspection->planners->jitFlags != PGJIT_NONE && !jit_is_users_choice())
        time_compiling(inspection);
}

void inspect_take_pin_for_verdict(Inspection *inspection) {
    Statement *statement = &inspection->statement;
    MarginVariant pin;
    uint64 key;

    if (inspection->skip != MARGIN_SKIP_NONE || settings.mode != MARGIN_RESOLVE ||
        pin_lookup_match(statement, statement->query, &key) == MARGIN_NO_PIN ||
        !store_recall_variant(&(MarginVariantKey){statement->key.class_, key, true}, &pin))
        return;
    inspection->memory.variant.choice = pin.choice;
    inspection->memory.variant.choice.state = MARGIN_CONFIRMED;
}

Check *inspect_check(Inspection *inspection) {
    const bool was_on_request = scope.on_request;
    Check *check;

    scope.on_request = true;
    PG_TRY();
    { check = check_run(&inspection->statement, &inspection->request); }
    PG_FINALLY();
    { scope.on_request = was_on_request; }
    PG_END_TRY();
    if (check == NULL)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("could not plan the statement a second time"),
                errdetail("Planning ran past pg_margin.search_budget, or failed when read-only."),
                errhint("Raise pg_margin.search_budget."));
    return check;
}

MarginFinding inspect_finding(Query *query, const char *source, int cursor_options,
                              ParamListInfo params) {
    Inspection *inspection = plan_inspected(query, source, cursor_options, params);
    Check *check =
        inspection->skip == MARGIN_SKIP_NONE && permissions_check(inspection->planners, false)
            ? check_run(&inspection->statement, &inspection->request)
            : NULL;
    MarginFinding finding = {0};

    if (check != NULL) {
        finding = check->result->variant.finding;
        check_free(check);
    }
    return finding;
}
