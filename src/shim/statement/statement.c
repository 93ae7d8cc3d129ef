#include "shim/statement/statement.h"

#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "common/hashfn.h"
#include "optimizer/optimizer.h"
#include "port/pg_bitutils.h"
#include "utils/lsyscache.h"

#include "shim/base/catalog.h"
#include "shim/base/citus.h"
#include "shim/base/node_tree.h"
#include "shim/base/settings.h"
#include "shim/statement/query_id.h"
#include "shim/statement/values.h"
#include "shim/store/store.h"

#define MAX_EXPRESSION_NODES 20000

typedef struct Reader {
    Statement *statement;
    int nodes;
    List *functions; /* of RangeTblFunction */
    MarginSkip skip;
    bool reads_shard;
} Reader;

static uint64 mix(uint64 hash, uint64 value) {
    hash = (hash ^ value) * UINT64CONST(0x9E3779B97F4A7C15);
    return hash ^ hash >> 31;
}

static int alias_number(const Statement *statement, const char *alias) {
    for (int i = 0; i < statement->alias_count; i++)
        if (strcmp(statement->aliases[i], alias) == 0)
            return i;
    return -1;
}

uint32 statement_alias_hash(const RangeTblEntry *rte) {
    const char *alias = rte->eref->aliasname;

    return hash_bytes((const unsigned char *)alias, (int)strlen(alias));
}

static MarginSkip read_relation(Reader *reader, const RangeTblEntry *rte) {
    Statement *statement = reader->statement;
    const char *alias = rte->eref->aliasname;

    /* Before 16 a materialized view's query names the view too, without reading it. */
    if (rte->rtekind == RTE_SUBQUERY || rte->rtekind == RTE_JOIN || rte->relkind == RELKIND_VIEW ||
        (rte->relkind == RELKIND_MATVIEW && !rte->inFromCl))
        return MARGIN_SKIP_NONE;
    if (rte->rtekind == RTE_RELATION) {
        const Oid table = citus_distributed_relation(rte->relid);

        /* A shard counts as one more constant of its table's statement. */
        if (table != rte->relid) {
            statement->literals = mix(statement->literals, rte->relid);
            reader->reads_shard = true;
        }
        statement->tables = hash_combine(statement->tables, murmurhash32(table));
        statement->reads_user_table |= rte->relid >= FirstNormalObjectId;
        if (rte->relkind == RELKIND_FOREIGN_TABLE)
            return MARGIN_SKIP_FOREIGN_TABLE;
    }
    if (rte->rtekind == RTE_FUNCTION)
        reader->functions = list_concat(reader->functions, rte->functions);

    const MarginRelations known = statement_relation(statement, rte);

    statement->repeated |= rte->rtekind == RTE_RELATION ? known : 0;
    if (known != 0)
        return MARGIN_SKIP_NONE;
    if (statement->alias_count == MARGIN_MAX_RELATIONS)
        return MARGIN_SKIP_TOO_MANY_RELATIONS;
    /* Shapes and recipes go by alias, and the query id does not always. */
    statement->aliases[statement->alias_count++] = alias;

    const uint32 hash = statement_alias_hash(rte);

    statement->literals = mix(statement->literals, hash);
    statement->table_aliases += rte->rtekind == RTE_RELATION ? hash : 0;
    return MARGIN_SKIP_NONE;
}

static MarginObstacle effect_of(const Query *query) {
    return query->commandType != CMD_SELECT || query->hasModifyingCTE ? MARGIN_MODIFIES_DATA
           : query->rowMarks != NIL                                   ? MARGIN_LOCKS_ROWS
                                                                      : MARGIN_NO_OBSTACLE;
}

static bool read_node(Node *node, void *context);

static bool read_list(const List *list, Reader *reader) {
    ListCell *cell;

    foreach (cell, list)
        if (read_node(lfirst(cell), reader))
            return true;
    return false;
}

static MarginSkip read_literal(Statement *statement, const Const *literal) {
    if (!literal->constisnull && literal->constlen == -1 &&
        value_size(literal->constvalue) > MAX_VALUE_BYTES)
        return MARGIN_SKIP_STATEMENT_TOO_LARGE;
    statement->literals =
        mix(statement->literals, value_hash(literal->constvalue, literal->constisnull,
                                            literal->constbyval, literal->constlen));
    return MARGIN_SKIP_NONE;
}

/* The commonest nodes are followed here, as the general walker costs several times more. */
static pg_noinline bool read_other_node(Node *node, Reader *reader) {
    Statement *statement = reader->statement;

    if (++reader->nodes > MAX_EXPRESSION_NODES) {
        reader->skip = MARGIN_SKIP_STATEMENT_TOO_LARGE;
        return true;
    }
    switch (nodeTag(node)) {
    case T_List:
        return read_list((List *)node, reader);
    case T_TargetEntry:
        return read_node((Node *)((TargetEntry *)node)->expr, reader);
    case T_OpExpr:
        check_stack_depth();
        return read_list(((OpExpr *)node)->args, reader);
    case T_RangeTblRef:
        break;
    case T_Const:
        reader->skip = read_literal(statement, (Const *)node);
        break;
    case T_Param:
        if (((Param *)node)->paramkind == PARAM_EXTERN)
            statement->param_ids = bms_add_member(statement->param_ids, ((Param *)node)->paramid);
        break;
    case T_RangeTblEntry:
        reader->skip = read_relation(reader, (RangeTblEntry *)node);
        break;
    case T_CurrentOfExpr:
        reader->skip = MARGIN_SKIP_CURRENT_OF;
        break;
    case T_Query:
        statement->effect = statement->effect ?: effect_of((Query *)node);
        return query_tree_walker((Query *)node, read_node, reader,
                                 QTW_EXAMINE_RTES_BEFORE | QTW_IGNORE_JOINALIASES);
    default:
        statement->has_list |= IsA(node, ArrayExpr);
        return expression_tree_walker(node, read_node, reader);
    }
    return reader->skip != MARGIN_SKIP_NONE;
}

/* Most calls are for an empty clause or a column. */
static bool read_node(Node *node, void *context) {
    return node != NULL && !IsA(node, Var) && read_other_node(node, context);
}

bool statement_has_users_function(Query *query) {
    List *relations;
    List *functions;
    bool has_policies;

    extract_query_dependencies((Node *)query, &relations, &functions, &has_policies);
    return functions != NIL;
}

pg_attribute_hot bool statement_has_one_plan(const Query *query) {
    ListCell *cell;

    if (query->hasSubLinks || query->cteList != NIL)
        return false;
    if (query->commandType != CMD_INSERT)
        return query->rtable == NIL;
    foreach (cell, query->rtable)
        if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_SUBQUERY)
            return false;
    return true;
}

static bool may_be_inlined(const Node *node) {
    const FuncExpr *call = (const FuncExpr *)node;

    return IsA(call, FuncExpr) && call->funcretset && call->funcid >= FirstNormalObjectId &&
           function_language(call->funcid) == SQLlanguageId &&
           func_volatile(call->funcid) != PROVOLATILE_VOLATILE;
}

static bool name_distributed_table(Node *node, void *context) {
    if (IsA(node, RangeTblEntry))
        ((RangeTblEntry *)node)->relid = citus_distributed_relation(((RangeTblEntry *)node)->relid);
    return false;
}

static uint64 id_for_all_shards(const Query *query, const char *source) {
    Query *copy = copyObjectImpl(query);

    node_tree_any(copy, name_distributed_table, NULL, QTW_EXAMINE_RTES_BEFORE);
    return query_id_of(copy, source);
}

MarginSkip statement_read(Statement *statement, Query *query, const char *source,
                          int cursor_options, ParamListInfo params) {
    Reader reader = {.statement = statement};
    ListCell *cell;

    memset(statement, 0, offsetof(Statement, aliases));
    statement->source = source != NULL ? source : "";
    statement->cursor_options = cursor_options;
    statement->params = params;
    statement->key = (MarginVariantKey){0};
    if (read_node(statement_has_one_plan(query) ? NULL : (Node *)query, &reader))
        return reader.skip;
    foreach (cell, statement->reads_user_table ? NIL : reader.functions)
        if (may_be_inlined(lfirst_node(RangeTblFunction, cell)->funcexpr))
            statement->alias_context = CurrentMemoryContext;
    if (!statement->reads_user_table && statement->alias_context == NULL)
        return MARGIN_SKIP_NO_USER_TABLE;
    /* Some come without an id: those in DECLARE, in SQL-standard function bodies, and all of them
     * under compute_query_id = off. Ours is then not shown to other extensions. */
    statement->queryid = reader.reads_shard    ? id_for_all_shards(query, source)
                         : query->queryId != 0 ? (uint64)query->queryId
                                               : query_id_of(query, source);
    return MARGIN_SKIP_NONE;
}

void statement_meet(Statement *statement, const RangeTblEntry *rte) {
    const char *alias = rte->eref->aliasname;

    if (statement->alias_context == NULL)
        return;
    statement->reads_user_table |= rte->relid >= FirstNormalObjectId;
    if (alias_number(statement, alias) < 0 && statement->alias_count < MARGIN_MAX_RELATIONS)
        statement->aliases[statement->alias_count++] =
            MemoryContextStrdup(statement->alias_context, alias);
}

ParamExternData *statement_param(ParamListInfo params, int id, ParamExternData *workspace) {
    if (params == NULL || id > params->numParams)
        return NULL;

    ParamExternData *param = params->paramFetch != NULL
                                 ? params->paramFetch(params, id, true, workspace)
                                 : &params->params[id - 1];
    return OidIsValid(param->ptype) ? param : NULL;
}

/* A replay acts as a role without being called by anyone, as maintenance commands do. */
Oid statement_caller(void) {
    return InSecurityRestrictedOperation() ? GetUserId() : GetOuterUserId();
}

MarginClassKey statement_class_key(uint64 queryid, uint32 tables) {
    return (MarginClassKey){MyDatabaseId, GetUserId(), statement_caller(), tables, queryid};
}

uint64 statement_variant_under(const Statement *statement, uint64 planner_settings) {
    return mix(statement->values, planner_settings) | 1; /* 0: none */
}

uint64 statement_portable_constants(const Statement *statement, Query *query) {
    uint64 hash = 0;
    ListCell *cell;

    foreach (cell, literals_of(query)) {
        const Const *literal = lfirst(cell);

        hash = mix(hash + 1, value_portable_hash(literal->constvalue, literal->constisnull,
                                                 literal->consttype));
    }
    for (int id = -1; (id = bms_next_member(statement->param_ids, id)) >= 0;) {
        ParamExternData workspace;
        const ParamExternData *param = statement_param(statement->params, id, &workspace);

        if (param != NULL)
            hash = mix(hash + 2, value_portable_hash(param->value, param->isnull, param->ptype));
    }
    return hash | 1;
}

void statement_set_generic(Statement *statement, PlannedStmt *generic) {
    int options = statement->cursor_options & (CURSOR_OPTIONS | CURSOR_OPT_PARALLEL_OK);

    statement->band_settings = mix(statement->settings, options);
    if (generic != NULL)
        options |= CURSOR_OPT_GENERIC_PLAN;
    statement->generic = generic;
    statement->planner_settings = mix(statement->settings, options);
    statement->key.variant = statement_variant_under(statement, statement->planner_settings);
}

MarginSkip statement_rekey(Statement *statement) {
    uint64 hash = statement->literals;

    statement->key.class_ = statement_class_key(statement->queryid, statement->tables);
    for (int id = -1; (id = bms_next_member(statement->param_ids, id)) >= 0;) {
        ParamExternData workspace;
        const ParamExternData *param = statement_param(statement->params, id, &workspace);
        int16 length;
        bool by_value;

        if (param == NULL)
            continue;
        get_typlenbyval(param->ptype, &length, &by_value);

        const Size size = length == -1 && !param->isnull ? value_size(param->value) : 0;

        if (size > MAX_VALUE_BYTES)
            return MARGIN_SKIP_STATEMENT_TOO_LARGE;

        /* Stock may never fetch a value from its table, which may be gone by now. */
        const bool goes_by_size =
            size > MAX_HASHED_BYTES ||
            (size > 0 && VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(param->value)));

        hash = mix(hash + 1, goes_by_size && !store_keys_whole_values(&statement->key.class_)
                                 ? (uint64)pg_leftmost_one_pos64(size)
                                 : value_hash(param->value, param->isnull, by_value, length));
    }
    statement->values = hash;
    statement->settings = settings_planner_hash();
    statement_set_generic(statement, statement->generic);
    return MARGIN_SKIP_NONE;
}

MarginRelations statement_relation(const Statement *statement, const RangeTblEntry *rte) {
    int number = alias_number(statement, rte->eref->aliasname);

    return number < 0 ? 0 : UINT64CONST(1) << number;
}

bool statement_lacks_values(const Statement *statement) {
    return statement->params == NULL && statement->param_ids != NULL;
}

bool statement_is_cursor(const Statement *statement) {
    return (statement->cursor_options & CURSOR_OPTIONS) != 0;
}

int statement_cursor_options(const Statement *statement) {
    return statement_is_cursor(statement) ? statement->cursor_options & ALL_CURSOR_OPTIONS : 0;
}
