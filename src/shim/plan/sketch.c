#include "shim/plan/sketch.h"

#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "shim/base/plan_tree.h"

#define SKETCH_SLOTS 64

typedef struct Slot {
    uint64 queryid;
    MarginSketch sketch;
} Slot;

static Slot slots[SKETCH_SLOTS];

static Slot *slot_of(uint64 queryid, uint32 shape) {
    return &slots[(queryid ^ shape) % SKETCH_SLOTS];
}

static const char *words_for(const Plan *plan) {
    switch (nodeTag(plan)) {
    case T_SeqScan:
        return "sequential scan of ";
    case T_IndexScan:
        return "index ";
    case T_IndexOnlyScan:
        return "index-only scan of ";
    case T_BitmapIndexScan:
        return "bitmap scan of ";
    case T_NestLoop:
        return "nested loop";
    case T_MergeJoin:
        return "merge join";
    case T_HashJoin:
        return "hash join";
    case T_Sort:
    case T_IncrementalSort:
        return "sort";
    case T_Gather:
    case T_GatherMerge:
        return "parallel workers";
    default:
        return NULL;
    }
}

static const char *name_in(const PlannedStmt *stmt, const Plan *plan) {
    if (IsA(plan, SeqScan))
        return rt_fetch(((const Scan *)plan)->scanrelid, stmt->rtable)->eref->aliasname;
    return OidIsValid(plan_tree_index(plan)) ? get_rel_name(plan_tree_index(plan)) : NULL;
}

/* A part of a plan would show differences that are not there, so a large one is left blank. */
MarginSketch sketch_draw(const PlannedStmt *stmt) {
    List *places = plan_tree_all_places(unconstify(PlannedStmt *, stmt));
    char lines[1 + MARGIN_SKETCH_BYTES] = "\n";
    MarginSketch sketch = {0};
    bool fits = true;

    for (int i = 0; i < list_length(places) && fits; i++) {
        const Plan *plan = *(Plan **)list_nth(places, i);
        char line[NAMEDATALEN * 2];

        if (words_for(plan) == NULL)
            continue;
        snprintf(line, sizeof line, "\n%s%s\n", words_for(plan), name_in(stmt, plan) ?: "");
        if (strstr(lines, line) == NULL)
            fits = strlcat(lines, line + 1, sizeof lines) < sizeof lines;
    }
    list_free(places);
    if (fits)
        strlcpy(sketch.lines, lines + 1, sizeof sketch.lines);
    return sketch;
}

void sketch_note(uint64 queryid, uint32 shape, const PlannedStmt *stmt) {
    if (shape == 0 || sketch_find(queryid, shape) != NULL)
        return;

    Slot drawn = {queryid, sketch_draw(stmt)};

    drawn.sketch.shape = shape;
    *slot_of(queryid, shape) = drawn;
}

const MarginSketch *sketch_find(uint64 queryid, uint32 shape) {
    const Slot *slot = slot_of(queryid, shape);

    return shape != 0 && slot->queryid == queryid && slot->sketch.shape == shape ? &slot->sketch
                                                                                 : NULL;
}
