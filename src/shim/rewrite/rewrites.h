/* Rivals that the planner cannot make. A set of them is a set of MarginFamily bits. */
#pragma once

#include "border/plan.h"
#include "shim/rewrite/rewrite.h"

/* NULL for a family that only forbids. */
const Rewrite *rewrite_of(MarginFamily family);
/* Of Rewrite. */
List *rewrites_in(uint32 families);

/* A plan's words and its hint, led by those of the rewrites among these families. pg_hint_plan has
 * no hint for a rewrite, so such a one is no comment. */
const char *rewrites_difference(uint32 families, const char *difference);
const char *rewrites_hint(uint32 families, const char *hint);

uint32 rewrites_nominated(Query *query, int cursor_options, PlannedStmt *planners,
                          bool is_read_whole);

/* Before planning. Returns those of the families that apply, for rewrites_finish. */
uint32 rewrites_begin(uint32 families, Query *query, PlannerOptions *options);
void rewrites_finish(uint32 applied, PlannedStmt *stmt);
