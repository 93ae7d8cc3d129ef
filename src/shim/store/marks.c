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

static void add_mark(StringInfo file, SavedMark saved) {
    appendBinaryStringInfo(file, (const char *)&saved, sizeof saved);
}

bool marks_write(Oid mirror, List *marks) {
    size_t count;
    const SavedMark *all = read_all(&count);
    StringInfo file = makeStringInfo();
    ListCell *cell;

    for (size_t i = 0; i < count; i++)
        if (all[i].dbid != MyDatabaseId &&
            SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(all[i].dbid)))
            add_mark(file, all[i]);
    add_mark(file, (SavedMark){MyDatabaseId, mirror});
    foreach (cell, marks)
        add_mark(file, (SavedMark){MyDatabaseId, mirror, *(Mark *)lfirst(cell)});
    return file_write(MARK_FILE, file, LOG);
}

void marks_take_from_store(void) {
    size_t count;
    const SavedMark *all = read_all(&count);
    StringInfo file = makeStringInfo();
    ListCell *cell;

    for (size_t i = 0; i < count; i++) {
        if (all[i].mark.identity != 0)
            continue;

        List *directives = directives_list(all[i].dbid);

        add_mark(file, all[i]);
        foreach (cell, directives)
            add_mark(file,
                     (SavedMark){all[i].dbid, all[i].mirror, ((Directive *)lfirst(cell))->mark});
    }
    file_write(MARK_FILE, file, LOG);
}

void marks_forget_some(HTAB *identities) {
    size_t count;
    const SavedMark *all = read_all(&count);
    StringInfo file = makeStringInfo();

    for (size_t i = 0; i < count; i++)
        if (hash_search(identities, &all[i].mark.identity, HASH_FIND, NULL) == NULL)
            add_mark(file, all[i]);
    file_write(MARK_FILE, file, LOG);
}

void marks_forget(void) {
    file_remove(MARK_FILE);
}
