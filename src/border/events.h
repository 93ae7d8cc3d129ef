/* The history: which changes are events, and their words. Nothing here allocates. */
#pragma once

#include "border/feedback.h"

MARGIN_BEGIN_C

#define MARGIN_DETAIL_BYTES 320
#define MARGIN_SKETCH_BYTES 320
#define MARGIN_SKETCHES 3
#define MARGIN_TIMELINE_STEPS 24
#define MARGIN_CAUSE_BYTES 92

/* They are saved by number: append, never reorder. */
typedef enum MarginEventKind {
    /* These can come with every call, so a class has an allowance for each. */
    MARGIN_EVENT_FLIPPED,
    MARGIN_EVENT_RESCUED,
    MARGIN_EVENT_LAPSED,
    MARGIN_EVENT_RESTORED,

    MARGIN_EVENT_ADOPTED,
    MARGIN_EVENT_HELD,
    MARGIN_EVENT_SUSPENDED,
    MARGIN_EVENT_WITHDRAWN,
    MARGIN_EVENT_PINNED,
    MARGIN_EVENT_FORCED,
    MARGIN_EVENT_FROZEN,
    MARGIN_EVENT_RELEASED,
    MARGIN_EVENT_REJECTED,
    MARGIN_EVENT_EXCLUDED,
    MARGIN_EVENT_RESET,
    MARGIN_EVENT_DISABLED,
    MARGIN_EVENT_ENABLED,
    MARGIN_EVENT_HARMFUL,
    MARGIN_EVENT_CURED,
    MARGIN_EVENT_KINDS
} MarginEventKind;

typedef struct MarginEvent {
    MarginEventKind kind;
    bool by_operator;
    float before_ms;                  /* of the plan that is left; 0 if it has not been measured */
    float after_ms;                   /* of the plan that is taken */
    char detail[MARGIN_DETAIL_BYTES]; /* it may be cut inside a character */
} MarginEvent;

/* Each has room of its own, so that no kind of event can push out a rarer one. */
typedef enum MarginShelf {
    MARGIN_SHELF_COMMANDS,
    MARGIN_SHELF_VERDICTS,
    MARGIN_SHELF_FREQUENT,
    MARGIN_SHELVES
} MarginShelf;

/* The calls in a row that the planner gave one plan. */
typedef struct MarginStint {
    uint32_t shape;
    uint32_t calls;
    float usual_ms;
    float last_ms;
} MarginStint;

/* A plan's scans, joins and sorts in words, one to a line. */
typedef struct MarginSketch {
    uint32_t shape;
    char lines[MARGIN_SKETCH_BYTES];
} MarginSketch;

/* The first calls after a cure. */
typedef struct MarginCured {
    float before_ms; /* 0 when none are awaited */
    float total_ms;
    uint32_t calls;
    char cause[MARGIN_CAUSE_BYTES];
} MarginCured;

typedef struct MarginTimeStep {
    double ms;
    double calls;
} MarginTimeStep;

typedef struct MarginTimeline {
    int64_t start;
    int64_t step_us;
    MarginTimeStep steps[MARGIN_TIMELINE_STEPS];
} MarginTimeline;

/* What the history knows of a class. It starts zeroed and is not saved. */
typedef struct MarginClassWatch {
    MarginStint usual;
    MarginStint rising;     /* since the usual plan last ran */
    uint32_t calls_to_flip; /* the calls that a rising plan needs, where plans take turns */
    int64_t turns_since;
    uint32_t told_from; /* the latest flip */
    uint32_t told_to;
    int64_t rested_at[MARGIN_EVENT_RESTORED]; /* when each allowance is whole again */
    uint32_t untold_rescues;
    uint32_t logged_kinds;
    int64_t logged_since;
    uint32_t next_sketch;
    MarginSketch sketches[MARGIN_SKETCHES];
    MarginCured cured;
    MarginTimeline timeline;
} MarginClassWatch;

/* A variant as the history last told it. */
typedef struct MarginVariantWatch {
    MarginStint planners;
    int64_t decided_at;
    uint32_t shape;
    uint8_t state; /* MarginState */
    bool has_lapsed;
    bool any_constants;
    bool was_harmful;
} MarginVariantWatch;

/* A class and one of its variants, under their lock. */
typedef struct MarginWatched {
    MarginClassWatch *class_watch;
    MarginVariantWatch *watch; /* NULL, like variant, for constants that have none */
    const MarginVariant *variant;
    bool any_constants;
    const char *difference; /* of its choice */
    const char *why;        /* if not NULL, the reason for a change that no operator made */
    int64_t now;
} MarginWatched;

const char *margin_event_name(MarginEventKind kind);
MarginShelf margin_event_shelf(const MarginEvent *event);

/* The quick test that comes before margin_tell_choice. */
bool margin_choice_is_news(const MarginVariantWatch *watch, const MarginChoice *choice,
                           bool any_constants);
/* Each brings the watches up to date, and returns whether it has filled in an event. */
bool margin_tell_choice(const MarginWatched *watched, MarginEvent *event);
bool margin_tell_flip(const MarginWatched *watched, const MarginExecution *execution,
                      const MarginSketch *sketch /* or NULL */, MarginEvent *event);
bool margin_tell_rescue(const MarginWatched *watched, const MarginExecution *execution,
                        MarginEvent *event);
bool margin_tell_harm(const MarginWatched *watched, MarginEvent *event);
bool margin_tell_cure(const MarginWatched *watched, const MarginExecution *execution,
                      MarginEvent *event);
void margin_add_to_timeline(MarginTimeline *timeline, const MarginExecution *execution);
/* For a class that is new to the store: the plan that it had while it was quick, whose shape was
 * never worked out. */
void margin_watch_from_quick_plan(MarginClassWatch *watch, const MarginSketch *sketch, double ms);
/* For a variant that was loaded, whose past is no news. */
void margin_catch_up(MarginVariantWatch *watch, const MarginVariant *variant, bool any_constants);
/* A class logs each kind of automatic event once in an interval. */
bool margin_take_event_log_turn(MarginClassWatch *watch, const MarginEvent *event,
                                double interval_ms, int64_t now);

MARGIN_END_C
