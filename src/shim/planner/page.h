/*
 * A page is what LIMIT and OFFSET cut out of an order. Where rows tie in that order, each plan cuts
 * them its own way. A rival's Limit nodes are given their sort keys, as WITH TIES has them, so that
 * a run can tell whether a tie crosses an edge: see trial/page_edges.h.
 */
#pragma once

#include "shim/base/compat.h"

#include "nodes/pathnodes.h"

/* For the final paths of one level of a query. Returns whether page_finish is needed. */
bool page_prepare(PlannerInfo *root, RelOptInfo *final);
void page_finish(PlannedStmt *stmt);

/* Whether it is a Limit that has keys, and an edge that a tie could cross. */
bool page_may_cut_ties(const Plan *plan);
