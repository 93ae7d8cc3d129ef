/* The store's keys, the operator's controls, eviction and the saved files. */
#pragma once

#include "border/savings.h"

MARGIN_BEGIN_C

typedef struct MarginClassKey {
    uint32_t dbid;
    uint32_t userid;
    uint32_t caller; /* differs from userid inside a SECURITY DEFINER function */
    uint32_t tables;
    uint64_t queryid;
} MarginClassKey;

typedef struct MarginVariantKey {
    MarginClassKey class_;
    uint64_t variant;
    /* A pin is a record of its own, which learning never reads or writes. This is not saved, as
     * the record's state shows it. */
    uint64_t is_pin;
} MarginVariantKey;

static inline MarginVariantKey margin_pin_key(MarginVariantKey key) {
    key.is_pin = 1;
    return key;
}

typedef enum MarginControlKind {
    MARGIN_CONTROL_EXCLUDE = 1,
    MARGIN_CONTROL_REJECT
} MarginControlKind;

typedef struct MarginControl {
    uint32_t dbid;
    uint32_t userid; /* 0: every role */
    uint64_t queryid;
    uint64_t kind;             /* MarginControlKind */
    uint64_t first_queryid;    /* if it was restored, the one that it was made for */
    uint64_t followed_queryid; /* whose control it was made with, for having followed its pin */
} MarginControl;

/* A variant's texts. They are saved by number: append, never reorder. */
typedef enum MarginText {
    MARGIN_TEXT_QUERY,
    MARGIN_TEXT_PARAMETER_TYPES,
    MARGIN_TEXT_PARAMETERS,
    MARGIN_TEXT_SETTINGS,
    MARGIN_TEXT_CURSOR_OPTIONS, /* empty if the statement cannot be repeated */
    MARGIN_TEXT_DIFFERENCE,
    MARGIN_TEXT_ALARM_DIFFERENCE,
    MARGIN_TEXT_CHOICE_DIFFERENCE,
    MARGIN_TEXT_RULES,
    MARGIN_TEXT_HINT,
    MARGIN_TEXT_PLAN,
    MARGIN_TEXT_RIVAL_PLAN,
    MARGIN_TEXT_ADVICE,
    MARGIN_TEXT_CURE,
    MARGIN_TEXT_CURE_FACTS,
    MARGIN_TEXT_LAPSE, /* the decision at which a pin's plan last failed */
    MARGIN_TEXTS
} MarginText;

typedef enum MarginRecordKind {
    MARGIN_ROLE_RECORD = 1,
    MARGIN_CLASS_RECORD,
    MARGIN_VARIANT_RECORD,
    MARGIN_CONTROL_RECORD,
    MARGIN_EVENT_RECORD,
    MARGIN_HOUR_RECORD
} MarginRecordKind;

/* Its record's first text is the detail, and its key's caller the role whose room it takes. */
typedef struct MarginSavedEvent {
    int64_t at;
    uint32_t kind; /* MarginEventKind */
    uint32_t actor;
    float before_ms;
    float after_ms;
} MarginSavedEvent;

/* One entry of a saved file. */
typedef struct MarginRecord {
    uint32_t kind; /* MarginRecordKind */
    MarginVariantKey key;
    union {
        MarginRole role;
        MarginClass class_;
        MarginVariant variant;
        MarginControl control;
        MarginSavedEvent event;
        MarginHour hour;
    } as;
    const char *texts[MARGIN_TEXTS]; /* of a variant or an event */
} MarginRecord;

/* A file is a header, then records. Each returns its size, and is whole only if that fits. */
size_t margin_encode_header(uint32_t server_major, char *out, size_t capacity);
size_t margin_encode_record(const MarginRecord *record, char *out, size_t capacity);

typedef struct MarginFile MarginFile;

/* Validates all of a file, in any released format. If it returns NULL, fault says why. */
MarginFile *margin_file_open(const char *bytes, size_t size, uint32_t server_major,
                             const char **fault);
/* False at the end. Its texts are "" or point into the bytes. */
bool margin_file_next(MarginFile *file, MarginRecord *out);
void margin_file_close(MarginFile *file);

typedef enum MarginUndo {
    MARGIN_REJECT,
    MARGIN_RELEASE,
    MARGIN_REVOKE /* a pin has ended on another server, which may or may not keep a verdict */
} MarginUndo;

/* Returns whether the variant changed. */
bool margin_undo(MarginVariant *variant, MarginUndo undo);
void margin_import(MarginVariant *variant, const MarginRecipe *recipe, const MarginOutline *outline,
                   double replaced_ms, double winner_ms, int64_t now);

typedef struct MarginTenant {
    void *entry;
    uint32_t owner;
    double worth;
    uint32_t extra_weight; /* beyond the 1 that each entry counts towards what its owner holds */
} MarginTenant;

double margin_worth(int64_t last_seen, double stake_ms, int64_t now);
/* Moves those to evict to the front and counts them. They come from whoever holds the most. */
size_t margin_choose_victims(MarginTenant *tenants, size_t count);

MARGIN_END_C
