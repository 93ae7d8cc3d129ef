#include "shim/trial/cursors.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/portal.h"

/* The table of portals is private, but each has a memory context that bears its name. */
static MemoryContext first_portal_context(void) {
    static MemoryContext parent;

    for (MemoryContext context = TopMemoryContext->firstchild; parent == NULL && context != NULL;
         context = context->nextchild)
        if (strcmp(context->name, "TopPortalContext") == 0)
            parent = context;
    return parent != NULL ? parent->firstchild : NULL;
}

/* PostgreSQL refuses to run or close a portal that is running. */
List *cursors_freeze(void) {
    List *frozen = NIL;
    ListCell *cell;

    for (MemoryContext context = first_portal_context(); context != NULL;
         context = context->nextchild) {
        Portal portal = GetPortalByName(context->ident);

        if (portal != NULL && portal->status == PORTAL_READY)
            frozen = lappend(frozen, portal);
    }
    foreach (cell, frozen)
        ((Portal)lfirst(cell))->status = PORTAL_ACTIVE;
    return frozen;
}

void cursors_thaw(List *frozen) {
    ListCell *cell;

    foreach (cell, frozen)
        ((Portal)lfirst(cell))->status = PORTAL_READY;
    list_free(frozen);
}

bool cursors_were_opened(void) {
    for (MemoryContext context = first_portal_context(); context != NULL;
         context = context->nextchild) {
        Portal portal = GetPortalByName(context->ident);

        if (portal != NULL && portal->createSubid == GetCurrentSubTransactionId())
            return true;
    }
    return false;
}

bool cursors_is_refusal(int sqlstate) {
    return sqlstate == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE ||
           sqlstate == ERRCODE_INVALID_CURSOR_STATE;
}
