/* Keeping a database's mirror of its pins and controls: whose word counts, and when to look. */
#pragma once

#include "border/linkage.h"

MARGIN_BEGIN_C

typedef enum MarginMirrorNews {
    MARGIN_NO_NEWS,
    MARGIN_ROW_WRITTEN,
    MARGIN_ROW_REMOVED
} MarginMirrorNews;

/* What the store must take from the mirror, by the digests of one pin or control: in the store, in
 * the mirror, and in the mirror when it was last seen. 0: it is not there. */
MarginMirrorNews margin_mirror_news(uint64_t stored, uint64_t mirrored, uint64_t seen);
/* For a row that is written again although no operator has changed it. A digest's high half says
 * which order it is, and its low half what the row holds. */
uint64_t margin_digest_of_same_order(uint64_t stored, uint64_t mirrored);

typedef enum MarginVisitEnding {
    MARGIN_VISIT_COMPLETE,
    MARGIN_VISIT_LEFT_ROWS, /* restored ones, whose objects may yet come */
    MARGIN_VISIT_CUT_SHORT,
    MARGIN_VISIT_FAILED
} MarginVisitEnding;

/* The visits to one database. Times are in microseconds. */
typedef struct MarginRound {
    bool is_stirred; /* something has happened that a visit should see */
    uint32_t failures;
    int64_t began_at;
    int64_t rests_until;
    int64_t returns_at; /* even if nothing happens; 0: never */
} MarginRound;

bool margin_round_is_due(const MarginRound *round, int64_t now);
/* A visit that was asked for does not try the rows that wait. */
void margin_round_begin(MarginRound *round, bool asked, int64_t now);
void margin_round_end(MarginRound *round, MarginVisitEnding ending, int64_t now);

MARGIN_END_C
