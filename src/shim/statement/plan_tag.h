/* What we attach to a plan. It rides on PlannedStmt.invalItems, the one list that PostgreSQL copies
 * with a plan and is content to find strangers in, as items whose cache id matches no catalog. */
#pragma once

#include "shim/statement/statement.h"

#include "border/feedback.h"

/* Tells the executor hooks which variant a plan belongs to. */
typedef struct PlanTag {
    uint64 queryid;
    uint64 variant;
    uint32 tables;
    uint8 origin;   /* MarginOrigin */
    uint8 obstacle; /* MarginObstacle: one that lasts as long as the plan */
    uint8 workers;
    bool quiet : 1;
    bool is_pinned : 1;
    bool wants_sizes : 1;
    bool parallel_ok : 1;

    bool is_small_lookup : 1;
    bool is_doomed : 1;     /* the planner's plan would time out */
    bool awaits_values : 1; /* a generic plan, to be decided on at each execution */
    /* The rest is 0 for most statements, and is then left off. */
    uint32 ticket; /* of its kept statement */
    uint32 shape;
    uint32 band;
    uint16 safeguard;  /* MarginSafeguard */
    uint16 risks;      /* a set of MarginRisk */
    float patience_ms; /* for its rehearsal */
    uint16 cursor_options;
    uint16 is_read_in_parts; /* as its class has been */
} PlanTag;

/* For a plan that has not been described: as many as it may have. */
uint8 plan_tag_workers_of(const PlannedStmt *stmt);
/* For the default plan, when that takes the tagged one's place. */
PlanTag plan_tag_for_default(PlanTag tag, const PlannedStmt *planners);

void plan_tag_attach(PlannedStmt *stmt, const PlanTag *tag);
/* A plan that wants sizes also carries the order of its statement's aliases. */
void plan_tag_attach_aliases(PlannedStmt *stmt, const Statement *statement);
void plan_tag_read_aliases(const PlannedStmt *stmt, Statement *statement);
/* In place of a tag, for a statement that was not even read. */
void plan_tag_mark_ignored(PlannedStmt *stmt);
bool plan_tag_is_ignored(const PlannedStmt *stmt);

bool plan_tag_read(const PlannedStmt *stmt, PlanTag *tag);
