#include "shim/trial/reading_part.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "shim/base/permissions.h"
#include "shim/base/plan_effects.h"
#include "shim/base/plan_tree.h"

static void make_null(TargetEntry *target) {
    const Node *expr = (Node *)target->expr;

    target->expr = (Expr *)makeNullConst(exprType(expr), exprTypmod(expr), exprCollation(expr));
}

static Plan *in_place_of(const Plan *plan, Plan *stand_in) {
    const NodeTag tag = nodeTag(stand_in);

    *stand_in = *plan;
    stand_in->type = tag;
    return stand_in;
}

/* A Limit without a limit passes rows on. Like LockRows, it keeps a LIMIT above from bounding a
 * sort below, and like ModifyTable it can be asked again after its last row. */
static Plan *passing_on(const Plan *plan) {
    return in_place_of(plan, (Plan *)makeNode(Limit));
}

static Plan *returning_nulls(const Plan *write) {
    Plan *nulls = in_place_of(write, (Plan *)makeNode(Result));
    Plan *top = passing_on(write);
    ListCell *cell;

    foreach (cell, nulls->targetlist)
        make_null(lfirst(cell));
    nulls->initPlan = NIL;
    top->lefttree = nulls;
    return top;
}

static void leave_out_writes(ReadingPart *part) {
    PlannedStmt *stmt = part->stmt;
    const Plan *top = stmt->planTree;
    ListCell *cell;

    foreach (cell, stmt->subplans) {
        if (lfirst(cell) != NULL && IsA(lfirst(cell), ModifyTable)) {
            lfirst(cell) = returning_nulls(lfirst(cell));
            part->writing_subplans =
                bms_add_member(part->writing_subplans, foreach_current_index(cell));
        }
    }
    if (IsA(top, ModifyTable)) {
        stmt->planTree = top->lefttree;
        stmt->planTree->initPlan = list_concat(top->initPlan, stmt->planTree->initPlan);
    }
    stmt->commandType = CMD_SELECT;
    stmt->hasReturning = stmt->hasModifyingCTE = false;
    stmt->resultRelations = stmt->rowMarks = NIL;
}

static void leave_out_locks_and_volatile_results(ReadingPart *part, bool is_volatile) {
    List *places = plan_tree_all_places(part->stmt);
    ListCell *cell;

    for (int i = list_length(places) - 1; i >= 0; i--) {
        Plan **place = list_nth(places, i);

        foreach (cell, is_volatile ? (*place)->targetlist : NIL)
            if (contain_volatile_functions(lfirst(cell)))
                make_null(lfirst(cell));
        if (IsA(*place, LockRows)) {
            *place = passing_on(*place);
            part->lock_stand_ins = lappend(part->lock_stand_ins, *place);
        }
    }
}

ReadingPart reading_part_of(const PlannedStmt *stmt, bool is_volatile) {
    ReadingPart part = {.is_whole = !is_volatile && !plan_writes_or_locks(stmt)};

    if (part.is_whole) {
        part.stmt = memcpy(palloc(sizeof *stmt), stmt, sizeof *stmt);
        return part;
    }
    part.stmt = copyObjectImpl(stmt);
    if (plan_writes_or_locks(stmt)) { /* a read-only transaction refuses what asks for more */
        permissions_check(part.stmt, true);
        compat_forget_permissions(part.stmt);
    }
    leave_out_writes(&part);
    leave_out_locks_and_volatile_results(&part, is_volatile);
    return part;
}

void reading_part_started(const ReadingPart *part, EState *estate) {
    for (int i = -1; (i = bms_next_member(part->writing_subplans, i)) >= 0;)
        estate->es_auxmodifytables =
            lcons(list_nth(estate->es_subplanstates, i), estate->es_auxmodifytables);
}

void reading_part_name_locks(const ReadingPart *part) {
    ListCell *cell;

    foreach (cell, part->lock_stand_ins)
        ((Plan *)lfirst(cell))->type = T_LockRows;
}
