// Whatever margin_file_open accepts must be safe to use. Random bytes hardly ever make a valid
// file, so each input is tried as a file and again, in each format, as edits to valid records.
#include "../unit/saved_files.h"

#include "border/events.h"
#include "border/feedback.h"
#include "border/rescue.h"
#include "border/store.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace {

using namespace margin::test::saved;

constexpr int64_t kNow = 800'000'000'000'000;
constexpr uint64_t kConstants = 1;
constexpr double kBudgetMs = 100;
constexpr double kPausedMs = 500;

void require(bool holds) {
    if (!holds)
        std::abort();
}

// ---- Building a file ----

// Gives zeros once the input has run out.
class Input {
public:
    explicit Input(std::string_view bytes) : rest_(bytes) {}

    [[nodiscard]] bool empty() const { return rest_.empty(); }
    template <typename Number> Number take() {
        Number number{};
        rest_.remove_prefix(rest_.copy(reinterpret_cast<char *>(&number), sizeof number));
        return number;
    }

private:
    std::string_view rest_;
};

// Two plans of one node each, which records can name by their shapes.
MarginPlan plan(bool rival) {
    static const auto nodes = [] {
        std::vector<MarginNode> scans(2);
        for (MarginNode &scan : scans) {
            scan.parent = -1;
            scan.relation = 1;
        }
        scans[0].kind = MARGIN_SEQ_SCAN;
        scans[1].kind = MARGIN_TID_SCAN;
        return scans;
    }();
    return {&nodes[rival ? 1 : 0], 1, rival ? 101.0 : 100.0, false};
}

uint32_t shape(bool rival) {
    const MarginPlan described = plan(rival);
    return margin_plan_shape(&described);
}

MarginSight sight() {
    return {shape(false), 0, 1, 0, plan(false).cost, 0};
}

MarginRecord valid_record(uint32_t kind) {
    MarginRecord record = record_of(kind);
    if (kind == MARGIN_CLASS_RECORD) {
        record.as.class_.bands[0].key = sight().band;
        record.as.class_.recent[0].variant = kConstants;
        record.as.class_.known.plans[0].outline.shape = shape(true);
        record.as.class_.known.plans[1].outline.shape = shape(false);
    } else if (kind == MARGIN_VARIANT_RECORD) {
        MarginVariant &variant = record.as.variant;
        variant.sight = sight();
        variant.evidence[0].shape = shape(false);
        variant.evidence[1].shape = variant.choice.outline.shape = shape(true);
    }
    return record;
}

// Half of the edits write a small number, which is what passes for a state or an outcome.
void edit_fields(MarginRecord &record, Input &input) {
    constexpr size_t kWords = offsetof(MarginRecord, texts) / sizeof(uint32_t);
    const auto place = input.take<uint16_t>();
    const uint32_t word = place % 2 == 0 ? input.take<uint8_t>() % 16 : input.take<uint32_t>();
    std::memcpy(reinterpret_cast<char *>(&record) + place / 2 % kWords * sizeof word, &word,
                sizeof word);
}

// Edits to the encoded bytes reach the tags, wire types, sizes and ends of texts.
std::string file_from(Input input, Format format) {
    constexpr int kMostRecords = 6;
    std::string file = header(format);
    for (int i = 0; i < kMostRecords && !input.empty(); i++) {
        MarginRecord record =
            valid_record(MARGIN_ROLE_RECORD + input.take<uint8_t>() % MARGIN_HOUR_RECORD);
        const std::string text(input.take<uint8_t>(), 'x');
        record.texts[text.size() % MARGIN_TEXTS] = text.c_str();
        const auto edits = input.take<uint8_t>();
        for (int left = edits % 32; left > 0; left--)
            edit_fields(record, input);
        std::string bytes = encoded(record, format);
        for (int left = edits / 32 - 4; left > 0 && !bytes.empty(); left--) {
            const size_t place = input.take<uint16_t>() % bytes.size();
            bytes[place] = input.take<char>();
        }
        file += bytes;
    }
    return file;
}

// ---- Using its records ----

MarginSettings settings() {
    MarginSettings resolving{};
    resolving.mode = MARGIN_RESOLVE;
    resolving.learn_bound = true;
    resolving.error_bound = resolving.io_error_bound = 0.05;
    resolving.min_duration_ms = 1;
    resolving.learning_share = 0.25;
    resolving.trial_budget_ms = resolving.search_budget_ms = kBudgetMs;
    return resolving;
}

void show(const MarginVariant &variant) {
    for (const char *text :
         {margin_outcome_name(static_cast<MarginOutcome>(variant.finding.outcome)),
          margin_outcome_name(static_cast<MarginOutcome>(variant.alarm.outcome)),
          margin_obstacle_text(static_cast<MarginObstacle>(variant.finding.obstacle)),
          margin_obstacle_text(static_cast<MarginObstacle>(variant.alarm.obstacle)),
          margin_obstacle_text(static_cast<MarginObstacle>(variant.offline_obstacle)),
          margin_state_name(static_cast<MarginState>(variant.choice.state)),
          margin_grounds_text(static_cast<MarginGrounds>(variant.choice.grounds))})
        require(std::strlen(text) < 100);
    margin_variant_slowdown(&variant);
    margin_worth(variant.last_seen, margin_variant_stake_ms(&variant), kNow);
}

MarginCall call() {
    MarginCall around{};
    around.allowance_ms = kBudgetMs;
    around.now = kNow;
    return around;
}

void tell_of_pause(MarginCheck *core, double ran_ms, double left_ms) {
    MarginPause now{ran_ms,  ran_ms < kPausedMs ? MARGIN_REPLACEABLE : MARGIN_ENDED,
                    true,    call(),
                    nullptr, {},
                    0,       0,
                    false};
    now.call.tried_ms = kBudgetMs - left_ms;
    now.call.allowance_ms = left_ms;
    margin_check_paused(core, &now);
}

// In a rescue, the paused plan takes kPausedMs in all.
void check(MarginMemory memory, MarginCheckInput input) {
    constexpr int kMostSteps = 1000;
    const char *const alias = "orders";
    input.memory = &memory;
    input.sight = sight();
    input.aliases = &alias;
    input.alias_count = 1;
    MarginCheck *core = margin_check_begin(&input);
    double left_ms = kBudgetMs;
    double ran_ms = input.paused.ran_ms;
    int steps = 0;
    if (input.purpose == MARGIN_RESCUE)
        tell_of_pause(core, ran_ms, left_ms);
    for (MarginStep step{}; (step = margin_check_next(core)).action != MARGIN_DONE;) {
        require(++steps < kMostSteps);
        if (step.action == MARGIN_RUN_TRIAL) {
            require(step.allowance_ms > 0 && step.allowance_ms <= left_ms + 1e-6);
            const double whole_ms = step.candidate == 0 ? 10 : 2;
            const double ms = std::min(whole_ms, step.allowance_ms);
            const MarginTrial trial{
                ms < whole_ms ? MARGIN_CUT_OFF : MARGIN_FINISHED, ms, ms, 1, 0, 0};
            margin_check_tried(core, &trial);
            left_ms -= ms;
        } else if (step.action == MARGIN_RESUME) {
            require(input.purpose == MARGIN_RESCUE && step.allowance_ms > ran_ms);
            ran_ms = std::min(step.allowance_ms, kPausedMs);
            tell_of_pause(core, ran_ms, left_ms);
        } else {
            const MarginPlan next = plan(step.action == MARGIN_PLAN_RIVAL);
            margin_check_planned(core, &next, 0.1);
        }
    }
    const MarginCheckResult *result = margin_check_result(core);
    if (input.purpose != MARGIN_RESCUE || result->is_to_commit)
        margin_commit_check(&memory.class_, &memory.variant, kConstants, result, kNow);
    if (input.purpose == MARGIN_RESCUE)
        margin_record_rescue(&memory.class_, result, ran_ms, true);
    margin_check_end(core);
    show(memory.variant);
}

void decide(const MarginMemory &memory, bool is_paced) {
    const MarginCall around = call();
    MarginCheckInput input{};
    input.settings = settings();
    input.occasion = margin_occasion(&input.settings, &around);
    input.occasion.is_paced = is_paced;
    input.occasion.purse_ms = kBudgetMs;
    check(memory, input);
}

void rescue(const MarginMemory &memory, MarginOrigin origin) {
    const MarginSettings resolving = settings();
    const MarginCall around = call();
    MarginCheckInput input{};
    input.purpose = MARGIN_RESCUE;
    input.paused = {origin, shape(origin != MARGIN_PLANNER), sight().band, sight().cost, 0, {}};
    const MarginRescueBudget budget =
        margin_rescue_budget(&resolving, &around, &memory, &input.paused);
    require(budget.due_ms >= 0);
    if (budget.hindrance != MARGIN_NO_HINDRANCE || budget.due_ms >= kPausedMs)
        return;
    input.settings = resolving;
    input.occasion = budget.occasion;
    input.paused.ran_ms = std::max<double>(MARGIN_FIRST_PAUSE_MS, budget.due_ms);
    check(memory, input);
}

// Whatever is remembered, a route makes no move twice.
void follow_route(const MarginMemory &memory) {
    MarginSituation at{};
    if (memory.variant.choice.state == MARGIN_PINNED) {
        at.pin = &memory.variant;
        at.pin_match =
            memory.class_.pinned_variant != 0 ? MARGIN_ANY_CONSTANTS : MARGIN_SAME_SETTINGS;
    }
    at.settings = settings();
    at.call = call();
    at.memory = &memory;
    at.stock.sight = at.own.sight = at.lent.sight = sight();
    at.other = at.checked = &memory.variant;
    at.may_read = true;
    for (MarginMove move{}; (move = margin_route(&at)).kind < MARGIN_RUN;) {
        require((at.done >> move.kind & 1U) == 0);
        at.done |= 1U << move.kind;
        if (move.kind == MARGIN_RECALL)
            at.other_key = move.variant_key;
    }
}

void execute(MarginMemory memory, MarginOrigin origin, MarginEnding ending) {
    const MarginSettings resolving = settings();
    MarginExecution execution{};
    execution.variant_key = kConstants;
    execution.origin = origin;
    execution.ending = ending;
    execution.shape = shape(origin != MARGIN_PLANNER);
    execution.band = sight().band;
    execution.cost = 100;
    execution.ms = 5;
    execution.now = kNow;
    execution.is_cached = true;
    const MarginCall around = call();
    margin_teach(&resolving, &around, &memory.role, &memory.class_,
                 memory.has_variant ? &memory.variant : nullptr, &execution);
    show(memory.variant);
}

void use(MarginMemory memory) {
    const MarginSettings resolving = settings();
    if (!memory.has_variant)
        margin_variant_init(&memory.variant, &memory.class_, kConstants);

    show(memory.variant);
    margin_worth(memory.class_.last_seen, memory.class_.stake_ms, kNow);
    follow_route(memory);
    margin_take_log_turn(&memory.class_, 1000, kNow);
    const double bound = margin_role_bound(&resolving, &memory.role);
    require(bound >= resolving.error_bound && bound <= 1);

    for (const MarginOrigin origin : {MARGIN_PLANNER, MARGIN_OWN_CHOICE, MARGIN_LENT_CHOICE})
        for (const MarginEnding ending : {MARGIN_FINISHED, MARGIN_CUT_OFF, MARGIN_FAILED})
            execute(memory, origin, ending);
    for (const MarginUndo undo : {MARGIN_REJECT, MARGIN_RELEASE, MARGIN_REVOKE}) {
        MarginVariant controlled = memory.variant;
        margin_undo(&controlled, undo);
        show(controlled);
    }
    margin_role_learn(&memory.role, 100, 5);
    decide(memory, false);
}

// What was read can be saved again, and then reads as the same.
void save_again(const MarginRecord &record) {
    const std::string bytes = encoded(record, kFormat2);
    const Opened again(header(kFormat2) + bytes);
    require(again.records.size() == 1 && encoded(again.records[0], kFormat2) == bytes);
}

// The records come together as one statement's, so that each meets what the others hold.
void load(std::string_view bytes) {
    const Opened file(bytes);
    MarginMemory memory{};
    memory.variant_key = kConstants;
    memory.has_class = true;
    for (const MarginRecord &record : file.records) {
        save_again(record);
        if (record.kind == MARGIN_ROLE_RECORD) {
            memory.role = record.as.role;
        } else if (record.kind == MARGIN_CLASS_RECORD) {
            memory.class_ = record.as.class_;
        } else if (record.kind == MARGIN_VARIANT_RECORD) {
            memory.variant = record.as.variant;
            memory.has_variant = true;
            for (const char *text : record.texts)
                require(std::strlen(text) < bytes.size());
        } else if (record.kind == MARGIN_EVENT_RECORD) {
            const auto kind = static_cast<MarginEventKind>(record.as.event.kind);
            require(*margin_event_name(kind) != '\0' &&
                    std::strlen(record.texts[0]) < bytes.size());
        }
        use(memory);
    }
    if (file.records.empty())
        return;
    decide(memory, true);
    for (const MarginOrigin origin : {MARGIN_PLANNER, MARGIN_OWN_CHOICE, MARGIN_LENT_CHOICE})
        rescue(memory, origin);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const std::string_view bytes(reinterpret_cast<const char *>(data), size);
    load(bytes);
    for (const Format format : {kFormat1, kFormat2})
        load(file_from(Input(bytes), format));
    return 0;
}
