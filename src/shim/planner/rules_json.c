#include "shim/base/compat.h"

#include "shim/planner/rules_json.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "shim/base/json_fields.h"
#include "shim/plan/index_names.h"
#include "shim/rewrite/rewrites.h"
#include "shim/statement/scans.h"

static const char *const family_names[MARGIN_FAMILIES] = {
    "seqscan",          "indexscan",   "indexonlyscan",
    "bitmapscan",       "tidscan",     "nestloop",
    "mergejoin",        "hashjoin",    "sort",
    "incremental_sort", "hashagg",     "material",
    "memoize",          "gathermerge", "parallel_hash",
    "parallel_append",  "parallel",    "jit",
    "one_way",          "lost_place",  [MARGIN_NO_STRAYING] = "straying"};
static const char *const rule_names[MARGIN_RULE_KINDS] = {"seqscan",    "index",    "indexscan",
                                                          "bitmapscan", "nestloop", "mergejoin",
                                                          "hashjoin",   "join",     "outer"};

static const char *family_name(int family) {
    return family_names[family] ?: rewrite_of(family)->name;
}

static List *aliases_of(MarginRelations relations, const Statement *statement) {
    List *aliases = NIL;

    for (int i = 0; i < statement->alias_count; i++)
        if ((relations >> i & 1) != 0)
            aliases = lappend(aliases, pstrdup(statement->aliases[i]));
    for (int number = 1; scans_bit_of_number(statement, number) != 0; number++)
        if ((relations & scans_bit_of_number(statement, number)) != 0)
            aliases = lappend(aliases, psprintf("#%d", number));
    return aliases;
}

static const char *index_named_by(uint64 id, List *facts) {
    ListCell *cell;

    foreach (cell, facts) {
        Oid index = ((ScanFacts *)lfirst(cell))->index;

        if (OidIsValid(index) && index_id(index) == id && get_rel_name(index_root(index)) != NULL)
            return quote_qualified_identifier(
                get_namespace_name(get_rel_namespace(index_root(index))),
                get_rel_name(index_root(index)));
    }
    return NULL;
}

char *rules_to_json(const MarginRecipe *recipe, const Statement *statement, List *facts) {
    StringInfoData out;
    List *families = NIL;
    bool first = true;

    for (int i = 0; i < MARGIN_FAMILIES; i++)
        if ((recipe->families >> i & 1) != 0)
            families = lappend(families, pstrdup(family_name(i)));
    initStringInfo(&out);
    appendStringInfoString(&out, "{\"families\":");
    json_append_strings(&out, families);
    appendStringInfoString(&out, ",\"decisions\":[");
    for (const MarginRule *rule = recipe->rules; rule < recipe->rules + recipe->rule_count;
         rule++) {
        const char *index =
            rule->kind == MARGIN_FORBID_INDEX ? index_named_by(rule->target, facts) : "";

        if (index == NULL) /* it has been dropped, which forbids it well enough */
            continue;
        appendStringInfo(&out, "%s{\"kind\":\"%s\",\"relations\":", first ? "" : ",",
                         rule_names[rule->kind]);
        first = false;
        json_append_strings(&out, aliases_of(rule->relations, statement));
        if (rule->kind == MARGIN_FORBID_INDEX) {
            appendStringInfoString(&out, ",\"index\":");
            escape_json(&out, index);
        } else if (rule->kind == MARGIN_FORBID_OUTER_SIDE) {
            appendStringInfoString(&out, ",\"outer\":");
            json_append_strings(&out, aliases_of(rule->target, statement));
        }
        appendStringInfoChar(&out, '}');
    }
    appendStringInfoString(&out, "]}");
    return out.data;
}

static int number_of(const char *name, const char *const *names, int count, const char *what) {
    for (int i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("unknown %s \"%s\"", what, name));
}

static MarginRelations relation_named(const char *name, const Statement *statement) {
    bool is_number = name[0] == '#';

    for (int i = 0; i < statement->alias_count; i++)
        is_number &= strcmp(name, statement->aliases[i]) != 0;
    return (is_number ? scans_bit_of_number(statement, strtol(name + 1, NULL, 10)) : 0)
               ?: UINT64CONST(1) << number_of(name, statement->aliases, statement->alias_count,
                                              "relation");
}

static MarginRelations relations_from(JsonbContainer *rule, const char *field,
                                      const Statement *statement) {
    MarginRelations relations = 0;
    List *aliases = json_strings(rule, field, false);
    ListCell *cell;

    foreach (cell, statement != NULL ? aliases : NIL)
        relations |= relation_named(lfirst(cell), statement);
    return relations;
}

static uint64 index_from(JsonbContainer *rule, bool must_exist) {
    const char *name = json_text(rule, "index");
    RangeVar *index = makeRangeVarFromNameList(textToQualifiedNameList(cstring_to_text(name)));

    if (must_exist && !OidIsValid(RangeVarGetRelid(index, NoLock, true)))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("index %s does not exist", name));
    return index_id_of_name(index->relname);
}

MarginRecipe rules_from_json(JsonbContainer *rules, const Statement *statement,
                             bool needs_indexes) {
    JsonbContainer *decisions = json_container(rules, "decisions", JSON_ARRAY);
    MarginRecipe recipe = {.rule_count = JsonContainerSize(decisions)};
    List *families = json_strings(rules, "families", false);
    ListCell *cell;

    const char *names[MARGIN_FAMILIES];

    for (int i = 0; i < MARGIN_FAMILIES; i++)
        names[i] = family_name(i);
    foreach (cell, families)
        recipe.families |= 1U << number_of(lfirst(cell), names, MARGIN_FAMILIES, "family");
    if (recipe.rule_count > MARGIN_MAX_RULES)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("a verdict can forbid at most %d decisions", MARGIN_MAX_RULES));
    for (uint32 i = 0; i < recipe.rule_count; i++) {
        JsonbContainer *json =
            json_expect(getIthJsonbValueFromContainer(decisions, i), JSON_OBJECT, "a decision")
                ->val.binary.data;
        MarginRule *rule = &recipe.rules[i];

        rule->kind = number_of(json_text(json, "kind"), rule_names, MARGIN_RULE_KINDS, "decision");
        rule->relations = relations_from(json, "relations", statement);
        if (rule->kind == MARGIN_FORBID_INDEX)
            rule->target = index_from(json, needs_indexes);
        else if (rule->kind == MARGIN_FORBID_OUTER_SIDE)
            rule->target = relations_from(json, "outer", statement);
    }
    return recipe;
}
