#include "shim/store/marks.h"

#include "utils/syscache.h"

#include "shim/store/file.h"

#define MARK_FILE "pg_margin.marks"

/* In this machine's byte order, like the data directory. */
typedef struct SavedMark {
    Oid dbid;
    Oid mirror;
    Mark mark;
} SavedMark;

static SavedMark *read_all(size_t *count) {
    const FileContents contents = file_read(MARK_FILE);

    if (contents.fault != NULL)
        ereport(LOG, errmsg("pg_margin is ignoring file \"%s\"", MARK_FILE),
                errdetail("%s", contents.fault));
    *count = contents.fault == NULL ? contents.size / sizeof(SavedMark) : 0;
    return (SavedMark *)contents.bytes;
}

List *marks_read(Oid mirror) {
    size_t count;
    SavedMark *all = read_all(&count);
    List *marks = NIL;

    for (size_t i = 0; i < count; i++)
        if (all[i].dbid == MyDatabaseId && all[i].mirror == mirror)
            marks = lappend(marks, &all[i].mark);
    return marks;
}

bool marks_write(Oid mirror, List *marks) {
    size_t count;
    const SavedMark *all = read_all(&count);
    StringInfo file = makeStringInfo();
    ListCell *cell;

    for (size_t i = 0; i < count; i++)
        if (all[i].dbid != MyDatabaseId &&
            SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(all[i].dbid)))
            appendBinaryStringInfo(file, (const char *)&all[i], sizeof all[i]);
    foreach (cell, marks) {
        const SavedMark saved = {MyDatabaseId, mirror, *(Mark *)lfirst(cell)};

        appendBinaryStringInfo(file, (const char *)&saved, sizeof saved);
    }
    return file_write(MARK_FILE, file, LOG);
}

void marks_forget(void) {
    file_remove(MARK_FILE);
}
