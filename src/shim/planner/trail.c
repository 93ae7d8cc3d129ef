#include "shim/planner/trail.h"

#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/scansup.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "border/constants.h"
#include "shim/planner/sample.h"
#include "shim/planner/sample_text.h"
#include "shim/store/controls.h"

#define LOOKED_UP_SLOTS 256

typedef struct PinnedClass {
    MarginClassKey key;
    uint64 aliases;
    uint64 wording;
} PinnedClass;

typedef struct LookedUp {
    MarginClassKey key;
    uint32 pin_changes;
    const PinnedClass *pinned;
} LookedUp;

/* This database's, by aliases. */
static PinnedClass *pinned;
static size_t pinned_count;
static uint32 pin_changes;
static LookedUp looked_up[LOOKED_UP_SLOTS];

static uint64 hash_text(const char *text, uint64 seed) {
    return hash_bytes_extended((const unsigned char *)text, (int)strlen(text), seed);
}

/* In "ORDER BY 2" the constant is a column. */
static uint64 hash_of_keys(List *keys, const Query *query) {
    uint64 hash = 0;
    ListCell *cell;

    foreach (cell, keys)
        hash = hash_text(get_sortgroupclause_tle(lfirst(cell), query->targetList)->resname ?: "",
                         hash);
    return hash;
}

/* Views are left out, and the order is: versions of PostgreSQL differ in both. */
static bool add_names(Node *node, void *hash) {
    if (node == NULL)
        return false;
    if (IsA(node, Query)) {
        Query *query = (Query *)node;

        *(uint64 *)hash +=
            hash_of_keys(query->sortClause, query) + hash_of_keys(query->groupClause, query);
        return query_tree_walker(query, add_names, hash, QTW_EXAMINE_RTES_BEFORE);
    }
    if (!IsA(node, RangeTblEntry))
        return expression_tree_walker(node, add_names, hash);

    const RangeTblEntry *rte = (RangeTblEntry *)node;

    if (rte->rtekind == RTE_RELATION && rte->relkind != RELKIND_VIEW)
        *(uint64 *)hash += hash_text(
            get_rel_name(rte->relid) ?: "",
            hash_text(get_namespace_name_or_temp(get_rel_namespace(rte->relid)) ?: "", 0));
    return false;
}

static bool starts_with_word(const char *text, const char *word) {
    return pg_strncasecmp(text, word, strlen(word)) == 0 &&
           !isalnum((unsigned char)text[strlen(word)]) && text[strlen(word)] != '_';
}

/* Past the EXPLAIN or PREPARE that the statement came in, if any. */
static const char *own_start(const char *text) {
    static const char *const first_words[] = {"select", "with",   "table", "insert",
                                              "update", "delete", "merge"};

    text += strspn(text, " \t\r\n");
    if (!starts_with_word(text, "explain") && !starts_with_word(text, "prepare"))
        return text;
    for (const char *at = text + 1; *at != '\0'; at++)
        for (size_t i = 0; i < lengthof(first_words); i++)
            if ((scanner_isspace(at[-1]) || at[-1] == ')') && starts_with_word(at, first_words[i]))
                return at;
    return text;
}

uint64 trail_wording(const Statement *statement, Query *query) {
    const char *written = sample_text_as_written(
        (TextRange){statement->source, query->stmt_location, query->stmt_len}, NIL,
        MAX_SAMPLE_BYTES);
    char *text = strcpy(palloc0(strlen(written) + MARGIN_TEXTS), written);
    char *end = text;
    uint64 names = 0;

    margin_drop_constants(text);
    for (const char *at = own_start(text); *at != '\0'; at++)
        if (!scanner_isspace(*at) && *at != ';')
            *end++ = (char)pg_ascii_tolower(*at);
    *end = '\0';
    add_names((Node *)query, &names);
    /* A statement with no text of its own has nothing to be told apart by. */
    return hash_text(text, end > text ? names : statement->queryid) | 1;
}

static int by_aliases(const void *left, const void *right) {
    const uint64 one = ((const PinnedClass *)left)->aliases;
    const uint64 other = ((const PinnedClass *)right)->aliases;

    return (one > other) - (one < other);
}

static pg_noinline void copy_pinned_classes(uint32 changes) {
    PinnedClass *all = palloc(shared()->max_classes * sizeof *all);
    HASH_SEQ_STATUS scan;
    size_t count = 0;

    shared_lock(LOCK_TABLE, LW_SHARED);
    hash_seq_init(&scan, class_table);
    for (const ClassEntry *entry; (entry = hash_seq_search(&scan)) != NULL;)
        if (entry->pins > 0 && entry->key.dbid == MyDatabaseId)
            all[count++] =
                (PinnedClass){entry->key, entry->class_.trail.aliases, entry->class_.trail.wording};
    shared_unlock(LOCK_TABLE);
    qsort(all, count, sizeof *all, by_aliases);

    PinnedClass *copy = MemoryContextAlloc(TopMemoryContext, (count + 1) * sizeof *copy);

    if (pinned != NULL)
        pfree(pinned);
    pinned = memcpy(copy, all, count * sizeof *copy);
    pinned_count = count;
    pin_changes = changes;
    pfree(all);
}

static pg_noinline const PinnedClass *look_up(const Statement *statement, Query *query,
                                              const MarginClassKey *key) {
    const uint64 wording = trail_wording(statement, query);
    const PinnedClass *found = NULL;

    for (const PinnedClass *class_ = pinned; class_ < pinned + pinned_count; class_++) {
        if (memcmp(&class_->key, key, sizeof *key) == 0)
            return NULL;
        if (class_->wording == wording && class_->key.userid == key->userid &&
            class_->key.caller == key->caller)
            found = class_;
    }
    return found;
}

void trail_follow(Statement *statement, Query *query) {
    const uint32 changes = pg_atomic_read_u32(&shared()->pin_changes);

    if (unlikely(changes != pin_changes))
        copy_pinned_classes(changes);
    if (pinned_count == 0 || bsearch(&(PinnedClass){.aliases = statement->table_aliases}, pinned,
                                     pinned_count, sizeof *pinned, by_aliases) == NULL)
        return;

    const MarginClassKey key = statement_class_key(statement->queryid, statement->tables);
    LookedUp *slot = &looked_up[(key.queryid ^ key.tables) % LOOKED_UP_SLOTS];

    if (slot->pin_changes != changes || memcmp(&slot->key, &key, sizeof key) != 0)
        *slot = (LookedUp){key, changes, look_up(statement, query, &key)};
    if (slot->pinned != NULL && controls_find(&key) == 0) {
        statement->queryid = slot->pinned->key.queryid;
        statement->tables = slot->pinned->key.tables;
    }
}
