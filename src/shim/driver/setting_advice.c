#include "shim/driver/setting_advice.h"

#include "access/sysattr.h"
#include "catalog/pg_constraint.h"
#include "commands/dbcommands.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "border/store.h"
#include "shim/advice/cures.h"
#include "shim/plan/plan_columns.h"
#include "shim/rewrite/rewrites.h"

static List *with_advice(List *all, const char *cause, const char *text, const char *setting,
                         const char *value) {
    Advice *advice = palloc(sizeof *advice);

    *advice = (Advice){cause, InvalidOid, text,
                       psprintf("ALTER ROLE %s IN DATABASE %s SET %s = %s;",
                                quote_identifier(GetUserNameFromId(statement_caller(), false)),
                                quote_identifier(get_database_name(MyDatabaseId)), setting, value),
                       .predicate = psprintf("%s=%s", setting, value)};
    return lappend(all, advice);
}

/* The primary key of the table that the default plan walks. */
static char *unique_sort_key(const PlannedStmt *stmt) {
    const Plan *plan = stmt->planTree;
    StringInfo key = makeStringInfo();
    Oid constraint;

    while (plan != NULL && !plan_scans_table(plan))
        plan = plan_input(stmt, plan);

    if (plan == NULL)
        return key->data;

    const RangeTblEntry *table = rt_fetch(((const Scan *)plan)->scanrelid, stmt->rtable);
    const Bitmapset *columns = get_primary_key_attnos(table->relid, false, &constraint);

    for (int i = -1; (i = bms_next_member(columns, i)) >= 0;)
        appendStringInfo(
            key, "%s %s.%s", key->len > 0 ? "," : ", such as",
            quote_identifier(table->eref->aliasname),
            quote_identifier(get_attname(
                table->relid, (AttrNumber)(i + FirstLowInvalidHeapAttributeNumber), false)));
    return key->data;
}

static List *advice_on_ties(const Check *check) {
    Advice *advice = palloc(sizeof *advice);

    *advice = (Advice){"tied page", InvalidOid,
                       psprintf("Rows that tie in the ORDER BY cross the edge of the page, so only "
                                "the default plan gives its rows. Add a unique last sort key%s.",
                                unique_sort_key(check->plans[0]))};
    return list_make1(advice);
}

List *setting_advice(Check *check) {
    const int winner = check->result->choice > 0 ? check->result->choice : advice_winner(check);
    List *all = check->met_tie ? advice_on_ties(check) : NIL;

    if (winner <= 0)
        return all;

    const MarginRecipe recipe = check_candidate(check, winner).recipe;

    ListCell *cell;

    foreach (cell, rewrites_in(recipe.families)) {
        const Rewrite *rewrite = lfirst(cell);

        all = lappend(all, advice_new("rewrite", InvalidOid, rewrite->advice, NULL));
    }
    if (margin_drops_jit(&recipe))
        all = with_advice(all, "jit",
                          "Compiling the plan takes longer than running it. Turn jit off, or raise "
                          "jit_above_cost.",
                          "jit", "off");
    if (check->statement->generic != NULL && margin_forbids_nothing(&recipe))
        all = with_advice(all, "generic plan",
                          "The plan for these values beats the generic plan. Set plan_cache_mode, "
                          "for the role or with ALTER FUNCTION for the function that runs it.",
                          "plan_cache_mode", "force_custom_plan");
    return all;
}

void advice_write(List *all, const char **texts) {
    StringInfo words = makeStringInfo();
    StringInfo cures = makeStringInfo();
    ListCell *cell;

    foreach (cell, all) {
        const Advice *advice = lfirst(cell);

        appendStringInfo(words, "%s%s", words->len > 0 ? "\n" : "", advice->text);
        if (advice->cure != NULL && strstr(cures->data, advice->cure) == NULL)
            appendStringInfo(cures, "%s%s", cures->len > 0 ? "\n" : "", advice->cure);
    }
    texts[MARGIN_TEXT_ADVICE] = words->data;
    texts[MARGIN_TEXT_CURE] = cures->data;
    texts[MARGIN_TEXT_CURE_FACTS] = cures_to_text(all, statement_caller());
}
