#include "shim/driver/replay.h"

#include "access/xact.h"
#include "parser/parse_type.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"

#include "shim/base/plan_cache.h"
#include "shim/base/privileges.h"
#include "shim/base/scope.h"
#include "shim/statement/sample.h"
#include "shim/trial/guard.h"
#include "shim/trial/silence.h"
#include "shim/trial/subtransaction.h"

/* Generous, for a new process with cold caches. */
#define READING_MS 2000

/* For the one who has asked for the replay, and not for the role that it runs as. */
static bool may_quote_values;

/* The server's own errors of these kinds name limits, and objects from the statement's text. Any
 * other missing object may have been named by a constant. */
static bool names_no_value(const ErrorData *error) {
    const int code = error->sqlerrcode;
    const int category = ERRCODE_TO_CATEGORY(code);

    return strncmp(error->domain ?: "", "postgres", strlen("postgres")) == 0 &&
           (code == ERRCODE_INSUFFICIENT_PRIVILEGE || code == ERRCODE_UNDEFINED_COLUMN ||
            code == ERRCODE_READ_ONLY_SQL_TRANSACTION || guard_is_interruption(code) ||
            category == ERRCODE_INSUFFICIENT_RESOURCES ||
            code == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE ||
            strcmp(error->funcname ?: "", "parserOpenTable") == 0);
}

char *replay_error_text(const ErrorData *error) {
    return !scope.replaying || may_quote_values || names_no_value(error)
               ? error->message
               : psprintf("error %s, whose message may quote a value",
                          unpack_sql_state(error->sqlerrcode));
}

Replay replay_of(Oid userid, const Texts *texts) {
    return (Replay){userid,
                    texts->of[MARGIN_TEXT_QUERY],
                    list_from_text(texts->of[MARGIN_TEXT_PARAMETER_TYPES]),
                    list_from_text(texts->of[MARGIN_TEXT_PARAMETERS]),
                    sample_settings(texts, SAMPLE_ALL_SETTINGS),
                    true,
                    (int)strtol(texts->of[MARGIN_TEXT_CURSOR_OPTIONS], NULL, 10)};
}

static ParamListInfo read_parameters(const Replay *replay, Oid *types) {
    ParamListInfo params = makeParamList(list_length(replay->parameters));

    for (int i = 0; i < params->numParams; i++) {
        char *text = list_nth(replay->parameters, i);
        Oid input;
        Oid input_argument;

        types[i] = typenameTypeId(NULL, compat_type_name(list_nth(replay->parameter_types, i)));
        getTypeInputInfo(types[i], &input, &input_argument);
        params->params[i] = (ParamExternData){
            text != NULL ? OidInputFunctionCall(input, text, input_argument, -1) : 0, text == NULL,
            PARAM_FLAG_CONST, types[i]};
    }
    return params->numParams > 0 ? params : NULL;
}

typedef struct Reading {
    const Replay *replay;
    ResourceOwner keeper;
    Inspection *inspection;
} Reading;

/* Input functions and the planner run the role's own code. The locks outlast the guard's rollback.
 */
static void read_and_plan(void *argument) {
    Reading *reading = argument;
    const Replay *replay = reading->replay;
    const int count = list_length(replay->parameters);
    Oid *types = palloc0((count + 1) * sizeof *types);
    ParamListInfo params = read_parameters(replay, types);
    ResourceOwner guards = CurrentResourceOwner;
    ListCell *cell;

    reading->inspection = (replay->only_reads ? inspect_unplanned : inspect)(
        inspect_parse(replay->text, types, count, true), replay->text, replay->cursor_options,
        params);

    /* The executor expects each in its own mode, even of a plan that is only explained. */
    CurrentResourceOwner = reading->keeper;
    foreach (cell, replay->only_reads ? NIL : reading->inspection->planners->rtable) {
        const RangeTblEntry *rte = lfirst(cell);

        if (OidIsValid(rte->relid) && rte->rellockmode != NoLock)
            LockRelationOid(rte->relid, rte->rellockmode);
    }
    /* A part that the plan has shown to be empty is not in its list, and is planned again too. */
    if (!replay->only_reads)
        AcquireRewriteLocks(reading->inspection->statement.query, true, false);
    CurrentResourceOwner = guards;
}

/* Its parallel workers would show its text, or log it when they are ended. */
static void hide_text(void) {
    set_until_rollback("track_activities", "off");
    set_until_rollback("log_min_error_statement", "panic");
}

/* As in VACUUM and REFRESH MATERIALIZED VIEW, the role's code cannot get back to the session's. */
static Inspection *take_up(Replay *replay) {
    Reading reading = {replay, CurrentResourceOwner};
    ErrorData *error = NULL;

    XactReadOnly = true;
    silence_statistics();
    hide_text();
    SetUserIdAndSecContext(replay->userid,
                           SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
    sample_apply_settings(replay->settings, replay->only_these_settings);

    const MarginEnding ending =
        guard_run(&(Guarded){read_and_plan, NULL, &reading, READING_MS, &error}).ending;

    replay->met_lock = ending == MARGIN_BLOCKED;
    if (ending != MARGIN_FINISHED)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("%s", error != NULL ? replay_error_text(error)
                                           : "reading the statement took too long"));
    return reading.inspection;
}

typedef struct Replaying {
    Replay *replay;
    ReplayWork work;
    void *argument;
} Replaying;

static void replay_and_work(void *argument) {
    const Replaying *replaying = argument;

    MemoryContextSwitchTo(
        AllocSetContextCreate(CurTransactionContext, "pg_margin replay", ALLOCSET_DEFAULT_SIZES));
    scope.replaying = true;
    replaying->work(take_up(replaying->replay), replaying->argument);
}

char *replay_run(Replay *replay, ReplayWork work, void *argument) {
    const bool was_replaying = scope.replaying;

    may_quote_values = scope.in_worker ? settings.keep_constants == KEEP_EVERYWHERE
                                       : !was_replaying && may_see_constants();

    ErrorData *error =
        subtransaction_run(replay_and_work, &(Replaying){replay, work, argument}, false);

    if (error != NULL && !guard_is_interruption(error->sqlerrcode))
        error->message = replay_error_text(error);
    scope.replaying = was_replaying;
    plan_cache_drop_unwatched();
    if (error != NULL && guard_is_interruption(error->sqlerrcode))
        ReThrowError(error);
    return error != NULL ? error->message : NULL;
}
