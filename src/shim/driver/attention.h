/* This connection's entry for each statement that it runs. To watch a statement costs a few
 * microseconds, which a very quick one would feel, so the core says how closely to look. */
#pragma once

#include "shim/statement/statement.h"

#include "border/attention.h"

MarginWatch attention_watch(uint64 queryid);
/* Before it has been read: whether it may be planned as if we were not there. */
bool attention_ignores(const Query *query);
/* Its cached plan was made while it was ignored. */
void attention_ask_for_tag(uint64 queryid);
bool attention_seems_cheap(uint64 queryid);
/* Since new statistics, its plan has not been looked at often enough to show a move. */
bool attention_is_wary(uint64 queryid);
uint32 attention_sample_one_in(uint64 queryid);
bool attention_probes(uint64 queryid);

/* statement is NULL for one that was ignored. */
void attention_note_plan(uint64 queryid, const Statement *statement, const PlannedStmt *stmt);
void attention_note_run(uint64 queryid, double ms, bool was_rescued);
void attention_note_probe(uint64 queryid, bool probes_next);
