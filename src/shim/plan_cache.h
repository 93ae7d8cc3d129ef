/*
 * What we attach to a plan, and how a cached plan is made to be planned again.
 *
 * Both ride on PlannedStmt.invalItems, the one list that PostgreSQL copies with a plan and is
 * content to find strangers in. An item for PROCOID lets the plan cache's own invalidation drop the
 * plan; items with a negative cache id, which match no catalog, carry the tag.
 */
#pragma once

#include "statement.h"

/* Tells the executor hooks which variant a plan belongs to. */
typedef struct PlanTag {
    uint64 queryid;
    uint64 variant;
    uint32 tables;
    uint8 origin;   /* MarginOrigin */
    uint8 obstacle; /* MarginObstacle: one that lasts as long as the plan */
    uint8 workers;
    bool quiet : 1;
    bool wants_sizes : 1;
    bool parallel_ok : 1;
    bool awaits_values : 1; /* a generic plan, to be decided on at each execution */
    /* The rest is 0 for most statements, and is then left off. */
    uint32 ticket; /* of a generic plan's kept statement */
    uint32 shape;
    uint32 band;
    uint32 unused;
} PlanTag;

void plan_tag_attach(PlannedStmt *stmt, const PlanTag *tag);
/* A plan that wants sizes also carries the order of its statement's aliases. */
void plan_tag_attach_aliases(PlannedStmt *stmt, const Statement *statement);
void plan_tag_read_aliases(const PlannedStmt *stmt, Statement *statement);
bool plan_tag_read(const PlannedStmt *stmt, PlanTag *tag);

/* For a plan with no tag that plan_cache_drop_everywhere must reach. */
void plan_cache_mark_class(PlannedStmt *stmt, uint64 queryid);
/* Marks a plan made while we were not looking, to be made again once we are. */
void plan_cache_mark_unwatched(PlannedStmt *stmt);
void plan_cache_drop_unwatched(void);
/* PL/pgSQL keeps a simple expression ready to run for as long as its plan lasts. Dropping the plan
 * makes it ask leave again for each function that it calls, which is when a trial can refuse. */
void plan_cache_mark_volatile(PlannedStmt *stmt);
void plan_cache_drop_volatile(void);
void plan_cache_mode_changed(MarginMode mode);

bool plan_cache_holds(PlannedStmt *stmt);
void plan_cache_drop_here(uint64 queryid);
void plan_cache_drop_everywhere(Oid dbid, uint64 queryid);
