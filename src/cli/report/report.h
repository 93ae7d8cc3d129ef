#pragma once

#include "cli/report/configuration.h"
#include "cli/sql/server_facts.h"

#include <optional>
#include <string>
#include <vector>

// What a report says, as plain data. An empty text is a NULL, and `json` is the server's whole row.
namespace margin::cli {

// Whose statement it is. The query id is text, because JavaScript and jq would round it.
struct Subject {
    std::string userid; // empty in a control or event for every role
    std::string dbid;
    std::string queryid; // empty if hidden
    std::string role;
    std::string database;
    std::string quoted_role; // the three as the server quotes them
    std::string role_literal;
    std::string quoted_database;
};

// What a variant's state comes to on this server, the most urgent first.
enum class Standing {
    lapsed,
    harmful,
    pinned,
    changed,
    frozen,
    waiting,
    proposed,
    rejected,
    suspended,
    withdrawn,
    open,   // it has no verdict
    covered // by another variant's pin for any constants
};

struct Variant {
    std::string query;
    std::string parameters; // as SQL literals
    std::string outcome;
    std::string reason;
    std::optional<double> margin;
    std::optional<double> bound;
    std::string difference;
    std::optional<double> default_ms;
    std::optional<double> rival_ms;
    std::string state;
    std::string state_reason;
    std::string verdict_difference;
    std::string hint;
    bool any_constants = false;
    long long verdict_calls = 0;
    double verdict_mean_ms = 0;
    long long rescues = 0;
    double stake_ms = 0; // includes saved_ms
    double saved_ms = 0;
    double lost_ms = 0;
    std::string advice;
    std::string cure;
    std::string json;

    Standing standing = Standing::open;
    double still_at_stake_ms = 0;
};

struct Event {
    Subject subject;
    std::string at;
    std::string name;
    std::string detail;
    std::string actor;
    double before_ms = 0;
    double after_ms = 0;
    std::string json;
};

struct Control {
    Subject subject;
    std::string kind;
};

struct Step {
    std::string action;
    std::string why;
    std::string command; // may be empty
};

struct Savings {
    double saved_ms = 0;
    double estimated_ms = 0; // a part of saved_ms
    double lost_ms = 0;
    double spent_ms = 0;
    double worker_ms = 0;
    bool is_lower_bound = false;

    [[nodiscard]] double net_ms() const { return saved_ms - lost_ms - spent_ms; }
};

struct Cure {
    std::string command;
    std::string cause;
    std::string relation;
    long long statements = 0;
    double saving_ms = 0;
    std::optional<double> index_bytes;
    std::optional<double> writes_per_second;
    std::string json;
};

struct Concern {
    std::string queryid;
    std::string what;
    Step step;
};

// A class; or, with no variants, a statement that is known only by its events or controls.
struct Entry {
    Subject subject;
    bool role_logs_in = true;
    long long calls = 0;
    long long rescues = 0;
    Savings savings;
    std::string times; // as JSON
    bool has_open_cure = true;
    std::string last_seen; // in JSON's format
    std::vector<Variant> variants;
    std::vector<Event> events; // the newest first
    std::vector<Control> controls;

    std::string mode; // as configured; empty if unknown
    bool sets_own_mode = false;
    bool changed = false;
    bool needs_attention = false;
    double still_at_stake_ms = 0;
    std::vector<std::string> labels;
    std::string runs_now;
    std::vector<Step> steps;
};

// Over every entry, listed or not.
struct Totals {
    size_t statements = 0;
    size_t changed = 0;
    size_t need_attention = 0;
    size_t set_own_mode = 0;
    double still_at_stake_ms = 0;
    Savings savings;  // of every class
    Savings unlisted; // the part of that which no entry shows
};

struct Status {
    std::string reported_at;
    long long classes = 0;
    long long violations = 0;
    long long rescues = 0;

    std::optional<double> learned_bound;
    std::string json;
};

struct Report {
    ServerFacts server;
    std::string dbid; // of the connected database
    Configuration configuration;
    Status status;
    std::vector<Entry> entries; // the most urgent first
    std::vector<Event> events;  // the newest first
    Totals totals;
    bool only_changed = false;
    bool worker_is_stuck = false;
    bool database_has_checks = false;
    std::vector<Step> notices; // about the whole server
    std::vector<Cure> cures;   // in the connected database, the best first
    std::vector<Concern> concerns;

    // Rows of the views, as JSON.
    std::vector<std::string> hours;
    std::vector<std::string> buckets;
    std::vector<std::string> violations;
    std::vector<std::string> decisions;
};

} // namespace margin::cli
