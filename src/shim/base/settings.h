#pragma once

#include "shim/base/compat.h"

typedef enum OnViolation {
    ON_VIOLATION_IGNORE,
    ON_VIOLATION_LOG,
    ON_VIOLATION_WARNING,
    ON_VIOLATION_ERROR
} OnViolation;

typedef enum KeepConstants { KEEP_NOWHERE, KEEP_IN_MEMORY, KEEP_EVERYWHERE } KeepConstants;

typedef struct Settings {
    int mode;       /* MarginMode: the one in effect, which is off unless enabled */
    int asked_mode; /* pg_margin.mode */
    double error_bound;
    double io_error_bound;
    bool learn_bound;
    int on_violation;
    int fallback_io;
    double min_cost;
    double min_duration;
    int trial_budget;
    int search_budget;
    int trial_runner; /* MarginRunner */
    double eager_penalty;
    int eager_min_rows;
    bool explain;
    bool rescue;
    bool steer_writes;
    double learning_share;

    bool enabled;
    bool show_constants;
    bool save;
    int keep_constants; /* KeepConstants */
    int review_budget;
    int log_interval;
    double max_trial_share;
    int trial_burst;
    int max_classes;
    int text_memory;
    int save_interval;
    double debug_page_time;
    int debug_rescue_at;
    int debug_rewrites;
    bool refuses_effects;
} Settings;

extern Settings settings;
/* Called when pg_margin.enabled changes. */
extern void (*settings_on_switch)(bool enabled);

void settings_define(void);
MarginSettings settings_for_core(void);
bool settings_tell_each_call(void);
bool settings_budget_is_default(void);
/* Whether an outcome depends on this setting of ours. */
bool settings_shapes_outcome(const char *name);
/* A hash of PostgreSQL's own settings that affect planning. */
uint64 settings_planner_hash(void);
/* Of those that decide what a text means. It is for this process alone. */
uint64 settings_parser_hash(void);
/* Of those that an application has made up, such as app.tenant. It is too slow for every call. */
uint32 settings_custom_hash(void);
bool settings_affects_planning(const struct config_generic *variable);
