#include "shim/planner/cursor_needs.h"

#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "parser/parsetree.h"
#include "tcop/pquery.h"

#include "border/plan.h"

#define PLACE_COLUMN "pg_margin place"
#define TABLE_COLUMN "pg_margin table"

/* WHERE CURRENT OF looks for a locked row's place in es_rowmarks, before it looks for a scan. */
typedef struct RowPlace {
    ExecProcNodeMtd next_row;
    AttrNumber place_column;
    AttrNumber table_column;
    ExecRowMark *current;
    ExecRowMark *marks[FLEXIBLE_ARRAY_MEMBER];
} RowPlace;

/* As in PostgreSQL's search_plan_tree(). */
static int updatable_scans(const Plan *plan) {
    int count = 0;
    ListCell *cell;

    check_stack_depth();
    switch (plan != NULL ? nodeTag(plan) : T_Invalid) {
    case T_BitmapHeapScan:
    case T_CustomScan:
    case T_IndexOnlyScan:
    case T_IndexScan:
    case T_SampleScan:
    case T_SeqScan:
    case T_TidRangeScan:
    case T_TidScan:
        return ((const Scan *)plan)->scanrelid != 0;
    case T_Append:
        foreach (cell, ((const Append *)plan)->appendplans)
            count += updatable_scans(lfirst(cell));
        return count;
    case T_Limit:
    case T_Result:
        return updatable_scans(plan->lefttree);
    case T_SubqueryScan:
        return updatable_scans(((const SubqueryScan *)plan)->subplan);
    default:
        return 0;
    }
}

static AttrNumber junk_column(const PlannedStmt *stmt, const char *name) {
    return ExecFindJunkAttributeInTlist(stmt->planTree->targetlist, name);
}

static bool carries_place(const PlannedStmt *stmt) {
    return junk_column(stmt, PLACE_COLUMN) != InvalidAttrNumber;
}

/* Without SCROLL or NO SCROLL, a cursor scrolls if its plan happens to be able to. */
static bool scrolls_by_chance(const Statement *statement, PlannedStmt *stmt) {
    return statement_is_cursor(statement) && stmt->rowMarks == NIL &&
           (statement->cursor_options & (CURSOR_OPT_SCROLL | CURSOR_OPT_NO_SCROLL)) == 0 &&
           ExecSupportsBackwardScan(stmt->planTree);
}

bool cursor_shows_place(const PlannedStmt *stmt) {
    return stmt->rowMarks == NIL && (updatable_scans(stmt->planTree) > 0 || carries_place(stmt));
}

bool cursor_may_lose_place(const PlannedStmt *chosen, const PlannedStmt *cached) {
    return ActivePortal != NULL && ActivePortal->visible && ActivePortal->name[0] != '\0' &&
           ActivePortal->strategy == PORTAL_ONE_SELECT &&
           list_member_ptr(ActivePortal->stmts, cached) && chosen->rowMarks == NIL &&
           !cursor_shows_place(chosen);
}

uint32 cursor_needs_of(const Statement *statement, PlannedStmt *planners, bool is_read_in_parts) {
    const bool shows_place =
        (is_read_in_parts || statement_is_cursor(statement)) && cursor_shows_place(planners);

    return (scrolls_by_chance(statement, planners) ? 1U << MARGIN_NO_ONE_WAY : 0) |
           (shows_place ? 1U << MARGIN_NO_LOST_PLACE : 0);
}

bool cursor_needs_are_met(const Statement *statement, PlannedStmt *rival, PlannedStmt *planners) {
    return !statement_is_cursor(statement) ||
           ((!scrolls_by_chance(statement, planners) || scrolls_by_chance(statement, rival)) &&
            (planners->rowMarks != NIL || carries_place(rival) ||
             updatable_scans(rival->planTree) >= updatable_scans(planners->planTree)));
}

static void add_junk(Query *query, Var *column, const char *name) {
    query->targetList =
        lappend(query->targetList,
                makeTargetEntry((Expr *)column, (AttrNumber)(list_length(query->targetList) + 1),
                                pstrdup(name), true));
}

bool cursor_carry_row_place(Query *query) {
    const List *from = query->jointree->fromlist;
    const int rti = list_length(from) == 1 && IsA(linitial(from), RangeTblRef)
                        ? linitial_node(RangeTblRef, from)->rtindex
                        : 0;

    if (rti == 0 || rt_fetch(rti, query->rtable)->rtekind != RTE_RELATION ||
        query->commandType != CMD_SELECT || query->rowMarks != NIL || query->hasAggs ||
        query->groupClause != NIL || query->groupingSets != NIL || query->havingQual != NULL ||
        query->distinctClause != NIL)
        return false;
    add_junk(query, makeVar(rti, SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0),
             PLACE_COLUMN);
    add_junk(query, makeVar(rti, TableOidAttributeNumber, OIDOID, -1, InvalidOid, 0), TABLE_COLUMN);
    return true;
}

static ExecRowMark *mark_of(const EState *estate, Oid table) {
    for (Index i = 0; i < estate->es_range_table_size; i++)
        if (estate->es_rowmarks[i] != NULL && estate->es_rowmarks[i]->relid == table)
            return estate->es_rowmarks[i];
    return NULL;
}

static TupleTableSlot *note_place(PlanState *root) {
    RowPlace *place = (RowPlace *)((char *)root->state->es_rowmarks - offsetof(RowPlace, marks));
    TupleTableSlot *slot = place->next_row(root);
    bool is_null;

    if (TupIsNull(slot))
        return slot;

    const Oid table = DatumGetObjectId(slot_getattr(slot, place->table_column, &is_null));

    if (place->current != NULL)
        ItemPointerSetInvalid(&place->current->curCtid);
    if (place->current == NULL || place->current->relid != table)
        place->current = mark_of(root->state, table);
    if (place->current != NULL)
        place->current->curCtid =
            *(ItemPointer)DatumGetPointer(slot_getattr(slot, place->place_column, &is_null));
    return slot;
}

void cursor_show_row_place(const QueryDesc *desc) {
    EState *estate = desc->estate;
    ListCell *cell;

    if (estate->es_rowmarks != NULL || !carries_place(desc->plannedstmt))
        return;

    RowPlace *place = MemoryContextAllocZero(
        estate->es_query_cxt,
        offsetof(RowPlace, marks) + estate->es_range_table_size * sizeof(ExecRowMark *));

    place->next_row = desc->planstate->ExecProcNodeReal;
    place->place_column = junk_column(desc->plannedstmt, PLACE_COLUMN);
    place->table_column = junk_column(desc->plannedstmt, TABLE_COLUMN);
    estate->es_rowmarks = place->marks;
    foreach (cell, estate->es_range_table) {
        const RangeTblEntry *rte = lfirst(cell);

        if (rte->rtekind != RTE_RELATION || mark_of(estate, rte->relid) != NULL)
            continue;

        ExecRowMark *mark = MemoryContextAllocZero(estate->es_query_cxt, sizeof *mark);

        mark->relid = rte->relid;
        mark->markType = ROW_MARK_KEYSHARE;
        ItemPointerSetInvalid(&mark->curCtid);
        place->marks[foreach_current_index(cell)] = mark;
    }
    ExecSetExecProcNode(desc->planstate, note_place);
}

int cursor_flags_for(const PlannedStmt *stmt, int flags) {
    if ((flags & EXEC_FLAG_BACKWARD) == 0 || ExecSupportsBackwardScan(stmt->planTree))
        return flags;
    if (ActivePortal != NULL)
        ActivePortal->cursorOptions =
            (ActivePortal->cursorOptions & ~CURSOR_OPT_SCROLL) | CURSOR_OPT_NO_SCROLL;
    return flags & ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_REWIND);
}
