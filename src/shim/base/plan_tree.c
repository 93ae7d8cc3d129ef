#include "shim/base/plan_tree.h"

List *plan_tree_members(Plan *plan) {
    switch (nodeTag(plan)) {
    case T_Append:
        return ((Append *)plan)->appendplans;
    case T_MergeAppend:
        return ((MergeAppend *)plan)->mergeplans;
    case T_BitmapAnd:
        return ((BitmapAnd *)plan)->bitmapplans;
    case T_BitmapOr:
        return ((BitmapOr *)plan)->bitmapplans;
    case T_CustomScan:
        return ((CustomScan *)plan)->custom_plans;
    default:
        return NIL;
    }
}

List *plan_tree_inputs(Plan *plan) {
    List *inputs = list_make3(plan->lefttree, plan->righttree,
                              IsA(plan, SubqueryScan) ? ((SubqueryScan *)plan)->subplan : NULL);

    while (list_member_ptr(inputs, NULL))
        inputs = list_delete_ptr(inputs, NULL);
    return list_concat(inputs, plan_tree_members(plan));
}

List *plan_tree_write_expressions(const ModifyTable *write) {
    return list_make5(write->returningLists, write->withCheckOptionLists,
                      list_make2(write->onConflictSet, write->onConflictWhere),
                      write->mergeActionLists, compat_merge_conditions(write));
}

static List *own_expressions(const Plan *plan) {
    switch (nodeTag(plan)) {
    case T_Result:
        return list_make1(((const Result *)plan)->resconstantqual);
    case T_ModifyTable:
        return plan_tree_write_expressions((const ModifyTable *)plan);
    case T_IndexScan:
        return list_make2(((const IndexScan *)plan)->indexqualorig,
                          ((const IndexScan *)plan)->indexorderbyorig);
    case T_IndexOnlyScan:
        return list_make2(((const IndexOnlyScan *)plan)->indexqual,
                          ((const IndexOnlyScan *)plan)->indexorderby);
    case T_BitmapHeapScan:
        return ((const BitmapHeapScan *)plan)->bitmapqualorig;
    case T_BitmapIndexScan:
        return ((const BitmapIndexScan *)plan)->indexqualorig;
    case T_TidScan:
        return ((const TidScan *)plan)->tidquals;
    case T_TidRangeScan:
        return ((const TidRangeScan *)plan)->tidrangequals;
    case T_SampleScan:
        return list_make1(((const SampleScan *)plan)->tablesample);
    case T_FunctionScan:
        return ((const FunctionScan *)plan)->functions;
    case T_TableFuncScan:
        return list_make1(((const TableFuncScan *)plan)->tablefunc);
    case T_ValuesScan:
        return ((const ValuesScan *)plan)->values_lists;
    case T_CustomScan:
        return ((const CustomScan *)plan)->custom_exprs;
    case T_NestLoop:
        return ((const Join *)plan)->joinqual;
    case T_MergeJoin:
        return list_make2(((const Join *)plan)->joinqual, ((const MergeJoin *)plan)->mergeclauses);
    case T_HashJoin:
        return list_make2(((const Join *)plan)->joinqual, ((const HashJoin *)plan)->hashclauses);
    case T_WindowAgg:
        return list_make2(((const WindowAgg *)plan)->startOffset,
                          ((const WindowAgg *)plan)->endOffset);
    case T_Limit:
        return list_make2(((const Limit *)plan)->limitOffset, ((const Limit *)plan)->limitCount);
    default:
        return NIL;
    }
}

List *plan_tree_expressions(const Plan *plan) {
    return list_make3(plan->targetlist, plan->qual, own_expressions(plan));
}

static List *with_place(List *places, Plan **place) {
    return *place != NULL ? lappend(places, place) : places;
}

List *plan_tree_places(Plan **root) {
    List *places = with_place(NIL, root);
    ListCell *cell;

    for (int i = 0; i < list_length(places); i++) {
        Plan *plan = *(Plan **)list_nth(places, i);

        places = with_place(with_place(places, &plan->lefttree), &plan->righttree);
        if (IsA(plan, SubqueryScan))
            places = with_place(places, &((SubqueryScan *)plan)->subplan);
        foreach (cell, plan_tree_members(plan))
            places = with_place(places, (Plan **)&lfirst(cell));
    }
    return places;
}

List *plan_tree_all_places(PlannedStmt *stmt) {
    List *places = plan_tree_places(&stmt->planTree);
    ListCell *cell;

    foreach (cell, stmt->subplans)
        places = list_concat(places, plan_tree_places((Plan **)&lfirst(cell)));
    return places;
}

Oid plan_tree_index(const Plan *plan) {
    return IsA(plan, IndexScan)         ? ((const IndexScan *)plan)->indexid
           : IsA(plan, IndexOnlyScan)   ? ((const IndexOnlyScan *)plan)->indexid
           : IsA(plan, BitmapIndexScan) ? ((const BitmapIndexScan *)plan)->indexid
                                        : InvalidOid;
}

bool plan_tree_reads_input_whole(const Plan *plan) {
    return IsA(plan, Sort) || IsA(plan, Hash) ||
           (IsA(plan, Agg) && ((const Agg *)plan)->aggstrategy != AGG_SORTED);
}
