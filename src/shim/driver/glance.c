#include "shim/driver/glance.h"

#include "access/xact.h"

#include "border/rescue.h"
#include "shim/base/plan_cache.h"
#include "shim/base/settings.h"
#include "shim/driver/attention.h"
#include "shim/driver/stopwatch.h"
#include "shim/store/counters.h"

static const QueryDesc *started;
static uint64 started_queryid;

static struct {
    uint64 queryid; /* 0 when none is under way */
    int nesting;
    Stopwatch stopwatch;
} run;

pg_attribute_hot void glance_at(const QueryDesc *desc, uint64 queryid, bool lacks_tag) {
    /* A cached plan would go on being ignored. */
    if (lacks_tag && plan_cache_holds(desc->plannedstmt) &&
        attention_watch(queryid) != MARGIN_IGNORE)
        attention_ask_for_tag(queryid);
    if (run.queryid != 0) {
        attention_note_run(queryid, 0, false);
        return;
    }
    started = desc;
    started_queryid = queryid;
}

pg_attribute_hot bool glance_is_due(const QueryDesc *desc) {
    return desc == started && run.queryid == 0;
}

pg_attribute_hot void glance_begin(void) {
    started = NULL;
    run.queryid = started_queryid;
    run.nesting = GetCurrentTransactionNestLevel();
    run.stopwatch = stopwatch_start(false);
}

static pg_attribute_hot void note_run(int workers) {
    const uint64 queryid = run.queryid;
    const double ms = stopwatch_ms(&run.stopwatch, workers);

    run.queryid = 0;
    if (ms >= MARGIN_FIRST_PAUSE_MS && settings.mode == MARGIN_RESOLVE && settings.rescue)
        counters_add(COUNT_NOT_RESCUED + MARGIN_WAS_QUICK, 1);
    attention_note_run(queryid, ms, false);
}

pg_attribute_hot void glance_end(const QueryDesc *desc) {
    if (run.queryid != 0)
        note_run(desc->plannedstmt->parallelModeNeeded ? 1 : 0);
}

void glance_after_abort(void) {
    started = NULL;
    if (run.queryid != 0 && run.nesting >= GetCurrentTransactionNestLevel())
        note_run(0);
}
