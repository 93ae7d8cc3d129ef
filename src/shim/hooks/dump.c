#include "shim/hooks/dump.h"

#include "access/xlog.h"
#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "shim/store/mirror.h"

/* How pg_dump 15 to 18 begins its list of the relations. */
#define TABLE_LIST "SELECT c.tableoid, c.oid, c.relname, "

static Expr *logged_if_it_is(Oid inbox, Var *persistence) {
    CaseExpr *choice = makeNode(CaseExpr);
    CaseWhen *when = makeNode(CaseWhen);

    when->expr = (Expr *)makeFuncExpr(
        F_OIDEQ, BOOLOID,
        list_make2(
            makeVar(persistence->varno, Anum_pg_class_oid, OIDOID, -1, InvalidOid, 0),
            makeConst(OIDOID, -1, InvalidOid, sizeof(Oid), ObjectIdGetDatum(inbox), false, true)),
        InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
    when->result = (Expr *)makeConst(CHAROID, -1, InvalidOid, 1,
                                     CharGetDatum(RELPERSISTENCE_PERMANENT), false, true);
    choice->casetype = CHAROID;
    choice->args = list_make1(when);
    choice->defresult = (Expr *)persistence;
    return (Expr *)choice;
}

/* pg_upgrade's dump has the table's definition, which must be the true one. */
pg_attribute_hot void dump_note_table_list(Query *query, const char *source) {
    ListCell *cell;

    if (query->rtable == NIL ||
        linitial_node(RangeTblEntry, query->rtable)->relid != RelationRelationId ||
        source == NULL || strncmp(source, TABLE_LIST, strlen(TABLE_LIST)) != 0 || IsBinaryUpgrade)
        return;
    foreach (cell, query->targetList) {
        TargetEntry *target = lfirst(cell);
        Var *column = (Var *)target->expr;

        if (IsA(column, Var) && column->varno == 1 &&
            column->varattno == Anum_pg_class_relpersistence && OidIsValid(mirror_inbox_oid()))
            target->expr = logged_if_it_is(mirror_inbox_oid(), column);
    }
}

pg_attribute_hot void dump_read_inbox_as_empty(Query *query) {
    Query *first = query->setOperations != NULL && RecoveryInProgress()
                       ? linitial_node(RangeTblEntry, query->rtable)->subquery
                       : NULL;
    const Oid table = first != NULL && list_length(first->rtable) == 1
                          ? linitial_node(RangeTblEntry, first->rtable)->relid
                          : InvalidOid;
    ListCell *cell;

    if (!OidIsValid(table) || get_rel_persistence(table) != RELPERSISTENCE_UNLOGGED ||
        table != mirror_inbox_oid() || first->hasAggs || first->groupClause != NIL)
        return;
    foreach (cell, first->targetList) {
        TargetEntry *target = lfirst(cell);
        const Node *value = (Node *)target->expr;

        target->expr =
            (Expr *)makeNullConst(exprType(value), exprTypmod(value), exprCollation(value));
    }
    first->rtable = NIL;
    first->jointree = makeFromExpr(NIL, makeBoolConst(false, false));
}

/* Its trigger is how a restore reaches the mirror, so it stays on. A superuser may have turned it
 * off before the library was loaded. */
static bool only_switches_inbox_trigger(const AlterTableStmt *alter) {
    const AlterTableType kind = linitial_node(AlterTableCmd, alter->cmds)->subtype;

    return mirror_is_inbox(alter->relation) && list_length(alter->cmds) == 1 &&
           (kind == AT_DisableTrigAll || kind == AT_DisableTrigUser ||
            ((kind == AT_EnableTrigAll || kind == AT_EnableTrigUser) && !superuser()));
}

bool dump_can_pass_over(const Node *utility) {
    const RefreshMatViewStmt *refresh = (const RefreshMatViewStmt *)utility;

    if (IsA(utility, ReindexStmt))
        return ((const ReindexStmt *)utility)->kind == REINDEX_OBJECT_TABLE &&
               mirror_is_inbox(((const ReindexStmt *)utility)->relation);
    if (IsA(utility, AlterTableStmt))
        return only_switches_inbox_trigger((const AlterTableStmt *)utility);
    if (!IsA(utility, RefreshMatViewStmt) || !OidIsValid(mirror_oid()) ||
        RangeVarGetRelid(refresh->relation, NoLock, true) != mirror_oid())
        return false;
    /* A standby would take that for the release of every pin. */
    if (refresh->skipData)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot empty the mirror of pg_margin's pins and controls"),
                errhint("Release them with pg_margin_release()."));
    return true;
}
