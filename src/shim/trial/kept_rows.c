#include "shim/trial/kept_rows.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "executor/tstoreReceiver.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

/* Such as the tenant in a policy. */
static bool names_users_setting(const Node *argument) {
    if (!IsA(argument, Const) || ((const Const *)argument)->constisnull)
        return false;

    const char *name = TextDatumGetCString(((const Const *)argument)->constvalue);

    return GetConfigOption(name, true, false) == NULL ||
           (GetConfigOptionFlags(name, true) & GUC_CUSTOM_PLACEHOLDER) != 0;
}

/* There is no telling what it reads. */
static bool is_users_stable_function(Oid function, void *context) {
    return function >= FirstNormalObjectId && func_volatile(function) != PROVOLATILE_IMMUTABLE;
}

static bool may_read_servers_setting(Node *node, void *context) {
    if (node == NULL)
        return false;
    if (IsA(node, Query))
        return query_tree_walker((Query *)node, may_read_servers_setting, context, 0);

    const Oid function = IsA(node, FuncExpr) ? ((FuncExpr *)node)->funcid : InvalidOid;

    if (function == F_CURRENT_SETTING_TEXT || function == F_CURRENT_SETTING_TEXT_BOOL)
        return !names_users_setting(linitial(((FuncExpr *)node)->args));
    return function == F_PG_SHOW_ALL_SETTINGS ||
           check_functions_in_node(node, is_users_stable_function, NULL) ||
           expression_tree_walker(node, may_read_servers_setting, context);
}

bool kept_rows_can_answer(Query *query) {
    return !may_read_servers_setting((Node *)query, NULL);
}

DestReceiver *kept_rows_receiver(KeptRows *keeps) {
    kept_rows_drop(keeps);
    keeps->spoke = false;
    keeps->blocks_before = pgBufferUsage.temp_blks_written;
    if (!keeps->are_of_use)
        return None_Receiver;

    DestReceiver *receiver = CreateDestReceiver(DestTuplestore);
    ResourceOwner trials_owner = CurrentResourceOwner;

    keeps->context =
        AllocSetContextCreate(keeps->parent_context, "pg_margin rows", ALLOCSET_DEFAULT_SIZES);
    keeps->owner = ResourceOwnerCreate(keeps->parent_owner, "pg_margin rows");

    MemoryContext caller = MemoryContextSwitchTo(keeps->context);

    CurrentResourceOwner = keeps->owner;
    keeps->store = tuplestore_begin_heap(false, false, work_mem);
    CurrentResourceOwner = trials_owner;
    MemoryContextSwitchTo(caller);
    SetTuplestoreDestReceiverParams(receiver, keeps->store, caller, false, NULL, NULL);
    return receiver;
}

/* Both copies leave half of it to the statement's other files. */
bool kept_rows_near_limit(Tuplestorestate *rows, int64 blocks_before) {
    const int64 blocks = pgBufferUsage.temp_blks_written - blocks_before + 1;

    return temp_file_limit >= 0 && !tuplestore_in_memory(rows) &&
           4 * blocks * (BLCKSZ / 1024) > temp_file_limit;
}

/* The first read writes the last block, which must fail the trial and not the statement. */
void kept_rows_seal(KeptRows *keeps) {
    if (keeps->store != NULL && kept_rows_near_limit(keeps->store, keeps->blocks_before))
        kept_rows_drop(keeps);
    if (keeps->store == NULL)
        return;
    tuplestore_advance(keeps->store, true);
    tuplestore_rescan(keeps->store);
}

/* As an abort would. tuplestore_end() would repeat a write that has failed. */
void kept_rows_drop(KeptRows *keeps) {
    if (keeps->owner != NULL) {
        ResourceOwnerRelease(keeps->owner, RESOURCE_RELEASE_BEFORE_LOCKS, false, false);
        ResourceOwnerRelease(keeps->owner, RESOURCE_RELEASE_LOCKS, false, false);
        ResourceOwnerRelease(keeps->owner, RESOURCE_RELEASE_AFTER_LOCKS, false, false);
        ResourceOwnerDelete(keeps->owner);
    }
    if (keeps->context != NULL)
        MemoryContextDelete(keeps->context);
    keeps->store = NULL;
    keeps->owner = NULL;
    keeps->context = NULL;
}
