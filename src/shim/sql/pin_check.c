#include "shim/sql/pin_check.h"

#include "utils/builtins.h"

#include "border/pins.h"
#include "shim/driver/inspect.h"
#include "shim/request/timing.h"

#define MOST_TRIED 8

static double usual_ms(const Stored *stored) {
    return stored->variant.runs.least_ms;
}

/* The quickest have the most to lose. */
static int by_time(const ListCell *left, const ListCell *right) {
    const double difference = usual_ms(lfirst(left)) - usual_ms(lfirst(right));

    return (difference > 0) - (difference < 0);
}

static void refuse(const Stored *steering, const char *times, int harmed, int tried) {
    const int64 queryid = (int64)steering->key.class_.queryid;

    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("a pin for any constants would harm %d of the %d other sets that were tried",
                   harmed, tried),
            errdetail("They take%s.", times),
            errhint("To pin it for its own constants: SELECT pg_margin_pin(" INT64_FORMAT
                    "); To insist: SELECT pg_margin_force(" INT64_FORMAT ", %s);",
                    queryid, queryid, quote_literal_cstr(steering->texts.of[MARGIN_TEXT_HINT])));
}

void pin_check_other_constants(const Stored *steering, const List *known) {
    List *all = list_copy(known);
    StringInfo times = makeStringInfo();
    int tried = 0;
    int harmed = 0;
    int untried = 0;
    ListCell *cell;

    inspect_require_own_turn();
    list_sort(all, by_time);
    foreach (cell, all) {
        const Stored *other = lfirst(cell);

        if (other->class_.id != steering->class_.id ||
            margin_can_be_pinned(&other->variant.choice) || tried == MOST_TRIED)
            continue;

        const Harm harm = timing_of_harm(other, &steering->variant.choice);

        tried += harm.is_known;
        untried += !harm.is_known;
        if (harm.planners_ms > 0)
            appendStringInfo(times,
                             "%s %.1f ms on the planner's plan and %s%.1f ms on the pinned one",
                             harmed++ > 0 ? ";" : "", harm.planners_ms,
                             harm.was_cut_off ? "over " : "", harm.pinned_ms);
    }
    if (harmed > 0)
        refuse(steering, times->data, harmed, tried);
    if (untried > 0)
        ereport(WARNING,
                errmsg("the pin could not be tried on %d of the other sets of constants", untried),
                errhint("Watch lost_ms in pg_margin_savings."));
}
