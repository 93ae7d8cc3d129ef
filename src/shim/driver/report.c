#include "shim/driver/report.h"

#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/timestamp.h"

#include "border/feedback.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"

#define ERRCODE_UNDECIDED MAKE_SQLSTATE('M', 'V', '0', '0', '1')
#define ERRCODE_INDISTINGUISHABLE MAKE_SQLSTATE('M', 'V', '0', '0', '2')

static int sqlstate_of(const MarginFinding *alarm) {
    return alarm->outcome == MARGIN_UNDECIDED ? ERRCODE_UNDECIDED : ERRCODE_INDISTINGUISHABLE;
}

/* Names are the user's text: a quote or a newline in one must not forge a fact or a line. */
static char *quoted(const char *text) {
    StringInfoData out;

    initStringInfo(&out);
    escape_json(&out, text);
    return out.data;
}

static bool take_log_turn(const MarginVariantKey *key, const MarginClass *known) {
    MarginClass peek = *known;
    double interval_ms = settings.log_interval * 1000.0;
    TimestampTz now = GetCurrentTimestamp();
    Locked locked;

    if (!margin_take_log_turn(&peek, interval_ms, now) || !store_lock(key, STORE_EXISTING, &locked))
        return false;

    bool ours = margin_take_log_turn(&locked.class_->class_, interval_ms, now);

    store_unlock(&locked);
    return ours;
}

static bool can_be_reviewed(const MarginClassKey *key, MarginObstacle obstacle) {
    switch (obstacle) {
    case MARGIN_NO_OBSTACLE: /* its trials could not tell the plans apart */
    case MARGIN_CURSOR:
    case MARGIN_GENERIC_PLAN:
    case MARGIN_HINTED:
    case MARGIN_REJECTED_BY_USER:
    case MARGIN_MODIFIES_DATA:
    case MARGIN_LOCKS_ROWS:
    case MARGIN_VOLATILE:
    case MARGIN_TEMPORARY_TABLE:
    case MARGIN_NOT_REPLAYABLE:
    case MARGIN_TRANSITION_TABLE:
        return false;
    default:
        return settings.keep_constants != KEEP_NOWHERE && key->userid == key->caller;
    }
}

static int hint_next_command(const MarginClassKey *key, const MarginFinding *alarm) {
    char id[MAXINT8LEN + 1];

    pg_lltoa((int64)key->queryid, id);
    if (can_be_reviewed(key, alarm->obstacle))
        return errhint("To race its plans, run: SELECT * FROM pg_margin_review(%s);", id);
    return errhint("To compare its plans, run: SELECT plan, rival_plan, hint FROM "
                   "pg_margin_violations WHERE queryid = %s;",
                   id);
}

static void write_log(const MarginClassKey *key, const MarginFinding *alarm,
                      const char *difference) {
    ereport(key->userid == key->caller ? LOG : LOG_SERVER_ONLY, errcode(sqlstate_of(alarm)),
            errmsg_internal("pg_margin: queryid=" INT64_FORMAT " outcome=%s margin=%.4f bound=%.4f "
                            "cost=%.2f rival_cost=%.2f io_bytes=%.0f rival_io_bytes=%.0f userid=%u "
                            "dbid=%u difference=%s reason=%s",
                            (int64)key->queryid, margin_outcome_name(alarm->outcome), alarm->margin,
                            alarm->bound, alarm->cost, alarm->rival_cost, alarm->io_bytes,
                            alarm->rival_io_bytes, key->userid, key->dbid, quoted(difference),
                            quoted(margin_obstacle_text(alarm->obstacle))),
            hint_next_command(key, alarm), errhidestmt(true), errhidecontext(true));
}

static const char *hint_for(const MarginFinding *alarm) {
    switch (alarm->obstacle) {
    case MARGIN_NO_OBSTACLE:
        return "Either plan will do for these constants. Lower pg_margin.error_bound, or exclude "
               "the statement with pg_margin_exclude().";
    case MARGIN_OBSERVING:
        return "Set pg_margin.mode to resolve to settle it by a trial, or compare the plans with "
               "pg_margin_explain().";
    case MARGIN_NO_BUDGET:
    case MARGIN_BUDGET_SPENT:
        return "Raise pg_margin.trial_budget, or run pg_margin_review().";
    case MARGIN_REVIEW_BUDGET_SPENT:
        return "Raise pg_margin.review_budget, and run pg_margin_review().";
    default:
        return "Compare the plans with pg_margin_explain(), or exclude the statement with "
               "pg_margin_exclude().";
    }
}

static void tell_client(const MarginVariantKey *key, const MarginFinding *alarm,
                        const char *difference) {
    const bool raises = settings.on_violation == ON_VIOLATION_ERROR;
    const bool undecided = alarm->outcome == MARGIN_UNDECIDED;
    char *why = undecided
                    ? psprintf("No trial settled it: %s.", margin_obstacle_text(alarm->obstacle))
                    : "Their trials differ by less than the timing noise.";
    char *detail = psprintf(
        "The rival has %s. It costs %.2f against %.2f, a margin of %.4f inside the bound of %.4f, "
        "and reads an estimated %.0f bytes against %.0f. %s The query id is " INT64_FORMAT ".",
        difference, alarm->rival_cost, alarm->cost, alarm->margin, alarm->bound,
        alarm->rival_io_bytes, alarm->io_bytes, why, (int64)key->class_.queryid);
    Locked locked;

    if (raises && store_lock(key, STORE_EXISTING, &locked)) {
        margin_record_refused_call(&locked.class_->class_,
                                   locked.variant != NULL ? &locked.variant->variant : NULL,
                                   GetCurrentTimestamp());
        store_unlock(&locked);
    }
    /* The plans inside a SECURITY DEFINER function are its owner's business. */
    ereport(raises ? ERROR : WARNING, errcode(sqlstate_of(alarm)),
            undecided ? errmsg("choice between two plans is undecided")
                      : errmsg("two plans are indistinguishable"),
            key->class_.userid == key->class_.caller ? errdetail_internal("%s", detail)
                                                     : errdetail_log("%s", detail),
            errhint("%s", hint_for(alarm)));
}

/* A foreign key's queries are not the client's to answer for, and a restore refreshes views. */
static OnViolation reaction(void) {
    return scope_in_foreign_key_check() || scope.command == COMMAND_REFRESH
               ? Min(settings.on_violation, ON_VIOLATION_LOG)
               : settings.on_violation;
}

void report_refusal(const MarginVariantKey *key, const MarginFinding *alarm, const char *difference,
                    const MarginClass *class_) {
    if (!margin_is_refusal(alarm->outcome) || alarm->bound != settings.error_bound ||
        reaction() == ON_VIOLATION_IGNORE ||
        (reaction() == ON_VIOLATION_LOG && !take_log_turn(key, class_)))
        return;
    if (difference == NULL)
        difference = store_texts(key).of[MARGIN_TEXT_ALARM_DIFFERENCE];
    if (reaction() == ON_VIOLATION_LOG)
        write_log(&key->class_, alarm, difference);
    else
        tell_client(key, alarm, difference);
}
