/* A cursor is planned for a part of its rows. Planned for all, it is the same query. */
#include "shim/rewrite/rewrite.h"

static bool applies(Query *query, int cursor_options) {
    return (cursor_options & CURSOR_OPT_FAST_PLAN) != 0;
}

static bool is_nominated(PlannedStmt *planners, bool is_read_whole) {
    return is_read_whole;
}

static void change_options(PlannerOptions *options) {
    options->cursor_options &= ~CURSOR_OPT_FAST_PLAN;
}

const Rewrite rewrite_all_rows = {
    "all_rows",
    "planned for all rows",
    "The cursor is planned for its first rows, and read to its end. Set cursor_tuple_fraction to 1 "
    "before it is opened.",
    applies,
    is_nominated,
    .change_options = change_options};
