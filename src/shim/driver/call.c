#include "shim/driver/call.h"

#include <math.h>

#include "access/xact.h"
#include "storage/proc.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "border/rescue.h"
#include "shim/base/clock.h"
#include "shim/base/jit.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/store/counters.h"

typedef struct Spent {
    TimestampTz statement_start;
    double searched_ms;
    double tried_ms;
    double cut_plannings_ms;
    double buffers_before; /* for the tests' clock */
} Spent;

static Spent spent;

bool call_is_hinted(const Statement *statement) {
    const char *hint_table = GetConfigOption("pg_hint_plan.enable_hint_table", true, false);

    return strstr(statement->source, "/*+") != NULL ||
           (hint_table != NULL && strcmp(hint_table, "on") == 0);
}

MarginObstacle call_lasting_obstacle(const Statement *statement, int control) {
    if (control == MARGIN_CONTROL_REJECT)
        return MARGIN_REJECTED_BY_USER;
    if (settings.mode >= MARGIN_ADVISE && call_is_hinted(statement))
        return MARGIN_HINTED;
    if (!settings.steer_writes && statement->effect != MARGIN_NO_OBSTACLE)
        return statement->effect;

    return statement_lacks_values(statement) ? MARGIN_GENERIC_PLAN : MARGIN_NO_OBSTACLE;
}

static Spent *spent_by_statement(void) {
    if (spent.statement_start != GetCurrentStatementStartTimestamp())
        spent = (Spent){GetCurrentStatementStartTimestamp(), .buffers_before = buffers_touched()};
    return &spent;
}

/* A timeout runs on the real clock, also in tests. */
static double age_ms(const Spent *so_far, TimestampTz now, bool has_timeout) {
    if (settings.debug_page_time == 0 || has_timeout)
        return (double)(now - so_far->statement_start) / 1000;
    return (buffers_touched() - so_far->buffers_before) * settings.debug_page_time +
           so_far->searched_ms + so_far->tried_ms;
}

MarginCall call_facts(MarginObstacle lasting) {
    const Spent *so_far = spent_by_statement();
    const TimestampTz now = GetCurrentTimestamp();
    TimeoutId timeout;
    const TimestampTz deadline =
        compat_next_timeout(&timeout) ? get_timeout_finish_time(timeout) : 0;
    /* Of a transaction's timeout, the statement has what was left at its start. */
    const TimestampTz begun_at =
        timeout == STATEMENT_TIMEOUT ? get_timeout_start_time(timeout) : so_far->statement_start;

    return (MarginCall){.lasting = lasting,
                        .in_plain_explain = scope_in_plain_explain(),
                        .serializable = IsolationIsSerializable(),
                        .lacks_snapshot = !ActiveSnapshotSet(),
                        .keeps_jit = jit_is_users_choice(),
                        .allowance_ms = settings.mode >= MARGIN_ADVISE ? allowance_left_ms() : 0,
                        .timeout_ms =
                            deadline != 0 ? Max(1, (double)(deadline - begun_at) / 1000) : 0,
                        .time_left_ms = deadline != 0 ? Max(0, (double)(deadline - now) / 1000) : 0,
                        .elapsed_ms = age_ms(so_far, now, deadline != 0),
                        .searched_ms = so_far->searched_ms,
                        .tried_ms = so_far->tried_ms,
                        .now = so_far->statement_start};
}

double call_spare_ms(void) {
    TimeoutId timeout;

    if (!compat_next_timeout(&timeout))
        return INFINITY;

    const MarginCall call = call_facts(MARGIN_NO_OBSTACLE);

    return margin_spare_before_timeout_ms(&call);
}

MarginEnding call_plan_within_timeout(Guarded planning) {
    MarginCall call = call_facts(MARGIN_NO_OBSTACLE);

    call.searched_ms = spent.cut_plannings_ms;
    call.tried_ms = 0;
    /* One that finishes may have to be done again for real. */
    planning.limit_ms = Min(margin_spare_before_timeout_ms(&call) / 2, planning.limit_ms);
    if (planning.limit_ms <= 0)
        return MARGIN_CUT_OFF;

    const MarginTrial trial = guard_run(&planning);

    if (trial.ending == MARGIN_CUT_OFF)
        spent.cut_plannings_ms += 2 * trial.elapsed_ms;
    return trial.ending;
}

static bool has_passed(TimestampTz deadline) {
    return deadline >= GetCurrentStatementStartTimestamp() && deadline <= GetCurrentTimestamp();
}

double call_expired_timeout_ms(void) {
    const TimestampTz deadline = compat_transaction_deadline();

    if (StatementTimeout > 0 && has_passed(get_timeout_finish_time(STATEMENT_TIMEOUT)))
        return StatementTimeout;
    return has_passed(deadline)
               ? Max(1, (double)(deadline - GetCurrentStatementStartTimestamp()) / 1000)
               : 0;
}

void call_spend(double searched_ms, double tried_ms) {
    Spent *so_far = spent_by_statement();

    so_far->searched_ms += searched_ms;
    so_far->tried_ms += tried_ms;
}

void call_continues(TimestampTz bound_at) {
    if (spent.statement_start == bound_at)
        spent.statement_start = GetCurrentStatementStartTimestamp();
}
