#include "shim/driver/setting_advice.h"

#include "commands/dbcommands.h"
#include "utils/builtins.h"

#include "border/store.h"

static List *with_advice(List *all, const char *cause, const char *text, const char *setting) {
    Advice *advice = palloc(sizeof *advice);

    *advice = (Advice){cause, InvalidOid, text,
                       psprintf("ALTER ROLE %s IN DATABASE %s SET %s;",
                                quote_identifier(GetUserNameFromId(statement_caller(), false)),
                                quote_identifier(get_database_name(MyDatabaseId)), setting)};
    return lappend(all, advice);
}

List *setting_advice(Check *check) {
    const int winner = check->result->choice > 0 ? check->result->choice : advice_winner(check);
    List *all = NIL;

    if (winner <= 0)
        return NIL;

    const MarginRecipe recipe = check_candidate(check, winner).recipe;

    if (margin_drops_jit(&recipe))
        all = with_advice(all, "jit",
                          "Compiling the plan takes longer than running it. Turn jit off, or raise "
                          "jit_above_cost.",
                          "jit = off");
    if (check->statement->generic != NULL && margin_forbids_nothing(&recipe))
        all = with_advice(all, "generic plan",
                          "The plan for these values beats the generic plan. Set plan_cache_mode, "
                          "for the role or with ALTER FUNCTION for the function that runs it.",
                          "plan_cache_mode = force_custom_plan");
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
}
