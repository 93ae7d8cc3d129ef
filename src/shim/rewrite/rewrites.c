#include "shim/rewrite/rewrites.h"

#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/rel.h"

static const Rewrite *const all[MARGIN_FAMILIES] = {
    [MARGIN_NO_FAST_START] = &rewrite_all_rows,
    [MARGIN_NO_REPEATED_SUBQUERY] = &rewrite_remember_subqueries,
    [MARGIN_NO_SHARED_CTE] = &rewrite_inline_ctes,
    [MARGIN_NO_NOT_IN] = &rewrite_not_in,
    [MARGIN_NO_OR_ACROSS_TABLES] = &rewrite_split_or,
    [MARGIN_NO_INLINED_CTE] = &rewrite_materialize_ctes,
    [MARGIN_NO_JOIN_LIMITS] = &rewrite_join_orders,
};

const Rewrite *rewrite_of(MarginFamily family) {
    return all[family];
}

List *rewrites_in(uint32 families) {
    List *found = NIL;

    for (int i = 0; i < MARGIN_FAMILIES; i++)
        if (all[i] != NULL && (families >> i & 1) != 0)
            found = lappend(found, unconstify(Rewrite *, all[i]));
    return found;
}

const char *rewrites_difference(uint32 families, const char *difference) {
    for (int i = MARGIN_FAMILIES - 1; i >= 0; i--)
        if (all[i] != NULL && (families >> i & 1) != 0)
            difference = psprintf("%s; %s", all[i]->difference, difference);
    return difference;
}

const char *rewrites_hint(uint32 families, const char *hint) {
    if ((families & MARGIN_REWRITES) != 0 && hint[0] != '\0')
        hint = pnstrdup(hint + strlen("/*+ "), strlen(hint) - strlen("/*+  */"));
    for (int i = MARGIN_FAMILIES - 1; i >= 0; i--)
        if (all[i] != NULL && (families >> i & 1) != 0)
            hint = psprintf("Rewrite(%s)%s%s", all[i]->name, hint[0] != '\0' ? " " : "", hint);
    return hint;
}

/* A table's children may have triggers of their own. */
static bool runs_trigger_between_rows(const Level *level, void *context) {
    const Query *query = level->query;
    Relation table =
        query->resultRelation != 0
            ? RelationIdGetRelation(rt_fetch(query->resultRelation, query->rtable)->relid)
            : NULL;

    if (table == NULL)
        return false;

    const TriggerDesc *triggers = table->trigdesc;
    const bool runs = table->rd_rel->relkind != RELKIND_RELATION || table->rd_rel->relhassubclass ||
                      (triggers != NULL &&
                       (triggers->trig_insert_before_row || triggers->trig_update_before_row ||
                        triggers->trig_delete_before_row));

    RelationClose(table);
    return runs;
}

/* A volatile call such as set_config() may change what another part of the statement gives. So may
 * a trigger, and a cursor's reader between two fetches; a cursor is what may not go parallel. */
static bool may_change_while_it_runs(Query *query, int cursor_options) {
    const bool is_cursor = (cursor_options & CURSOR_OPT_PARALLEL_OK) == 0;

    return contain_volatile_functions_not_nextval((Node *)query) ||
           ((is_cursor || levels_any(query, runs_trigger_between_rows, NULL)) &&
            contain_mutable_functions((Node *)query));
}

static bool would_change(const Level *level, void *rule) {
    return ((const Rewrite *)rule)->visit(level, false);
}

static bool change(const Level *level, void *rule) {
    return ((const Rewrite *)rule)->visit(level, true);
}

/* Each part of such a statement must be computed as often, and as late, as it is on stock. */
static bool applies(const Rewrite *rule, Query *query, int cursor_options) {
    return rule != NULL &&
           (rule->visit != NULL
                ? levels_any(query, would_change, (void *)rule) && !levels_lock_rows(query)
                : rule->applies(query, cursor_options)) &&
           (rule->change_options != NULL || !may_change_while_it_runs(query, cursor_options));
}

uint32 rewrites_nominated(Query *query, int cursor_options, PlannedStmt *planners,
                          bool is_read_whole) {
    uint32 families = 0;

    for (int i = 0; i < MARGIN_FAMILIES; i++)
        if (applies(all[i], query, cursor_options) &&
            (all[i]->is_nominated == NULL || all[i]->is_nominated(planners, is_read_whole)))
            families |= 1U << i;
    return families;
}

uint32 rewrites_begin(uint32 families, Query *query, PlannerOptions *options) {
    uint32 applied = 0;

    for (int i = 0; i < MARGIN_FAMILIES; i++) {
        if ((families >> i & 1) == 0 || !applies(all[i], query, options->cursor_options))
            continue;
        applied |= 1U << i;
        if (all[i]->change_options != NULL)
            all[i]->change_options(options);
        if (all[i]->visit != NULL) {
            levels_any(query, change, (void *)all[i]);
            levels_count_cte_references(query);
        }
    }
    return applied;
}

void rewrites_finish(uint32 applied, PlannedStmt *stmt) {
    ListCell *cell;

    foreach (cell, rewrites_in(applied))
        if (((const Rewrite *)lfirst(cell))->change_plan != NULL)
            ((const Rewrite *)lfirst(cell))->change_plan(stmt);
}
