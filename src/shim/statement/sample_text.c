#include "shim/statement/sample_text.h"

#include "common/keywords.h"
#include "nodes/nodeFuncs.h"
#include "parser/scanner.h"
#include "storage/lockdefs.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "shim/base/node_tree.h"

/* ---- As written ---- */

List *sample_text_params(Query *query) {
    List *params = NIL;
    ListCell *cell;

    foreach (cell, node_tree_all(query, T_Param))
        if (lfirst_node(Param, cell)->paramkind == PARAM_EXTERN)
            params = lappend(params, lfirst(cell));
    return params;
}

static int by_location(const ListCell *left, const ListCell *right) {
    return ((Param *)lfirst(left))->location - ((Param *)lfirst(right))->location;
}

/* The length of the $1, name or record.field that the text starts with. What selects from the
 * parameter's own row is not part of it. */
static int reference_length(const char *text, const Param *param) {
    const Oid row = get_typ_typrelid(getBaseType(param->paramtype));
    core_yy_extra_type extra;
    core_yyscan_t scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
    core_YYSTYPE value;
    YYLTYPE location;
    int end = 0;

    do {
        const int token = core_yylex(&value, &location, scanner);

        if (end > 0 && OidIsValid(row) &&
            (token == '*' || get_attnum(row, value.str) != InvalidAttrNumber))
            break;
        end =
            location + (int)strlen(extra.scanbuf + location); /* flex ends the token with a zero */
    } while (core_yylex(&value, &location, scanner) == '.');
    scanner_finish(scanner);
    return end;
}

/* A parameter's location is at the start of a cast that has given it its type. */
static int cast_length(const char *text, int number) {
    core_yy_extra_type extra;
    core_yyscan_t scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
    core_YYSTYPE value;
    YYLTYPE location;
    int token;

    do
        core_yylex(&value, &location, scanner);
    while ((token = core_yylex(&value, &location, scanner)) == '.');

    const bool is_cast = token == '(';

    while (token == '(')
        token = core_yylex(&value, &location, scanner);
    scanner_finish(scanner);
    return is_cast && text[location] == '$' && value.ival == number ? location : 0;
}

/* A scanner copies its text, so each gets only the piece up to the next parameter. */
List *sample_text_references(const char *text, int offset, List *params) {
    const int length = (int)strlen(text);
    List *references = NIL;
    ListCell *cell;

    list_sort(params, by_location);
    foreach (cell, params) {
        const Param *param = lfirst(cell);
        const ListCell *after = lnext(params, cell);
        const int at = param->location - offset;
        const int next =
            after != NULL ? Min(length, ((Param *)lfirst(after))->location - offset) : length;

        if (param->location < 0 || at < 0 || at >= next)
            continue;

        const char *piece = pnstrdup(text + at, next - at);
        const int cast = cast_length(piece, param->paramid);
        Reference *reference = palloc(sizeof *reference);

        *reference =
            (Reference){param, at + cast, at + cast + reference_length(piece + cast, param)};
        references = lappend(references, reference);
    }
    return references;
}

char *sample_text_as_written(TextRange range, List *params, int most_bytes) {
    if (range.text == scope.utility.text && range.location <= 0 && range.length <= 0)
        range = scope.utility;

    const char *text = CleanQuerytext(range.text, &range.location, &range.length);
    StringInfoData out;
    int copied = 0;
    ListCell *cell;

    if (range.length > most_bytes)
        return pnstrdup(text, most_bytes + 1);
    text = pnstrdup(text, range.length);
    initStringInfo(&out);
    foreach (cell, sample_text_references(text, range.location, params)) {
        const Reference *reference = lfirst(cell);

        appendBinaryStringInfo(&out, text + copied, reference->start - copied);
        appendStringInfo(&out, "$%d", reference->param->paramid);
        copied = reference->end;
    }
    appendStringInfoString(&out, text + copied);
    return out.data;
}

/* "(SELECT 1)" could be either a statement or an expression, and is taken for an expression. */
bool sample_text_is_statement(const char *text) {
    static const char *const first_words[] = {"select", "with",    "values", "table",   "insert",
                                              "update", "delete",  "merge",  "explain", "prepare",
                                              "create", "declare", "copy"};
    core_yy_extra_type extra;
    core_yyscan_t scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
    core_YYSTYPE value;
    YYLTYPE location;
    bool found = false;

    if (core_yylex(&value, &location, scanner) != 0)
        for (size_t i = 0; i < lengthof(first_words); i++)
            found |= pg_strcasecmp(extra.scanbuf + location, first_words[i]) == 0;
    scanner_finish(scanner);
    return found;
}

/* ---- Deparsed ---- */

/* A view goes back in by name, as it is read with its owner's privileges. True: no SQL says it. */
static bool undo_rewriting(Node *node, void *context) {
    if (node == NULL)
        return false;
    if (IsA(node, RangeTblEntry)) {
        RangeTblEntry *rte = (RangeTblEntry *)node;
        Oid view = rte->rtekind == RTE_SUBQUERY ? compat_expanded_view(rte) : InvalidOid;

        if (OidIsValid(view)) {
            rte->rtekind = RTE_RELATION;
            rte->relid = view;
            rte->relkind = RELKIND_VIEW;
            rte->rellockmode = AccessShareLock;
            rte->inh = true;
            rte->subquery = NULL;
        }
        rte->securityQuals = NIL;
        return rte->rtekind == RTE_NAMEDTUPLESTORE;
    }
    if (IsA(node, CommonTableExpr) && (((CommonTableExpr *)node)->search_clause != NULL ||
                                       ((CommonTableExpr *)node)->cycle_clause != NULL))
        return true;
    if (!IsA(node, Query))
        return expression_tree_walker(node, undo_rewriting, context);
    return ((Query *)node)->commandType != CMD_SELECT ||
           query_tree_walker((Query *)node, undo_rewriting, context, QTW_EXAMINE_RTES_BEFORE);
}

/* For "list[1] := value", the value. */
static Expr *assigned_value(Expr *expr) {
    if (IsA(expr, SubscriptingRef) && ((SubscriptingRef *)expr)->refassgnexpr != NULL)
        return assigned_value(((SubscriptingRef *)expr)->refassgnexpr);
    if (IsA(expr, FieldStore))
        return assigned_value(linitial(((FieldStore *)expr)->newvals));
    return expr;
}

char *sample_text_deparsed(const Query *query) {
    Query *copy = copyObjectImpl(query);

    if (undo_rewriting((Node *)copy, NULL))
        return NULL;
    copy->isReturn = false;
    if (copy->targetList != NIL) {
        TargetEntry *target = linitial(copy->targetList);

        target->expr = assigned_value(target->expr);
    }

    char *text = pg_get_querydef(copy, false);

    return text + strspn(text, " ");
}
