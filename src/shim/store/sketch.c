#include "shim/store/sketch.h"

#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#define SKETCH_SLOTS 64

typedef struct Slot {
    uint64 queryid;
    MarginSketch sketch;
} Slot;

typedef struct Drawing {
    const PlannedStmt *stmt;
    StringInfoData lines; /* with a newline before and after each */
} Drawing;

static Slot slots[SKETCH_SLOTS];

static Slot *slot_of(uint64 queryid, uint32 shape) {
    return &slots[(queryid ^ shape) % SKETCH_SLOTS];
}

static bool is_full(const Drawing *drawing) {
    return drawing->lines.len > MARGIN_SKETCH_BYTES;
}

static void add_line(Drawing *drawing, const char *words, const char *name) {
    char line[NAMEDATALEN * 2];

    snprintf(line, sizeof line, "\n%s%s\n", words, name ?: "");
    if (strstr(drawing->lines.data, line) == NULL)
        appendStringInfoString(&drawing->lines, line + 1);
}

static const char *alias_of(const Drawing *drawing, const Plan *scan) {
    return rt_fetch(((const Scan *)scan)->scanrelid, drawing->stmt->rtable)->eref->aliasname;
}

static void draw(Drawing *drawing, const Plan *plan);

static void draw_all(Drawing *drawing, const List *plans) {
    ListCell *cell;

    foreach (cell, plans)
        draw(drawing, lfirst(cell));
}

static void draw(Drawing *drawing, const Plan *plan) {
    if (plan == NULL || is_full(drawing) || stack_is_too_deep())
        return;
    switch (nodeTag(plan)) {
    case T_SeqScan:
        add_line(drawing, "sequential scan of ", alias_of(drawing, plan));
        break;
    case T_IndexScan:
        add_line(drawing, "index ", get_rel_name(((const IndexScan *)plan)->indexid));
        break;
    case T_IndexOnlyScan:
        add_line(drawing, "index-only scan of ",
                 get_rel_name(((const IndexOnlyScan *)plan)->indexid));
        break;
    case T_BitmapIndexScan:
        add_line(drawing, "bitmap scan of ",
                 get_rel_name(((const BitmapIndexScan *)plan)->indexid));
        break;
    case T_NestLoop:
        add_line(drawing, "nested loop", NULL);
        break;
    case T_MergeJoin:
        add_line(drawing, "merge join", NULL);
        break;
    case T_HashJoin:
        add_line(drawing, "hash join", NULL);
        break;
    case T_Sort:
    case T_IncrementalSort:
        add_line(drawing, "sort", NULL);
        break;
    case T_Gather:
    case T_GatherMerge:
        add_line(drawing, "parallel workers", NULL);
        break;
    case T_Append:
        draw_all(drawing, ((const Append *)plan)->appendplans);
        break;
    case T_MergeAppend:
        draw_all(drawing, ((const MergeAppend *)plan)->mergeplans);
        break;
    case T_BitmapAnd:
        draw_all(drawing, ((const BitmapAnd *)plan)->bitmapplans);
        break;
    case T_BitmapOr:
        draw_all(drawing, ((const BitmapOr *)plan)->bitmapplans);
        break;
    case T_SubqueryScan:
        draw(drawing, ((const SubqueryScan *)plan)->subplan);
        break;
    default:
        break;
    }
    draw(drawing, plan->lefttree);
    draw(drawing, plan->righttree);
}

/* A part of a plan would show differences that are not there, so a large one is left blank. */
MarginSketch sketch_draw(const PlannedStmt *stmt) {
    Drawing drawing = {stmt};
    MarginSketch sketch = {0};

    initStringInfo(&drawing.lines);
    appendStringInfoChar(&drawing.lines, '\n');
    draw(&drawing, stmt->planTree);
    draw_all(&drawing, stmt->subplans);
    if (!is_full(&drawing))
        strlcpy(sketch.lines, drawing.lines.data + 1, sizeof sketch.lines);
    pfree(drawing.lines.data);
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
