// Whatever margin_file_fault accepts must be safe to use. Random bytes hardly ever make a valid
// file, so each input is tried as a file and again as a list of edits to valid records.
#include "border/feedback.h"
#include "border/store.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace {

constexpr uint32_t kMajor = 15;
constexpr int64_t kNow = 800'000'000'000'000;
constexpr uint64_t kConstants = 1;
constexpr double kBudgetMs = 100;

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
    return {&nodes[rival ? 1 : 0], 1, rival ? 101.0 : 100.0};
}

uint32_t shape(bool rival) {
    const MarginPlan described = plan(rival);
    return margin_plan_shape(&described);
}

MarginSight sight() {
    return {shape(false), 0, 1, 0, plan(false).cost};
}

MarginRecord valid_record(uint32_t kind) {
    MarginRecord record;
    std::memset(&record, 0, sizeof record);
    record.kind = kind;
    if (kind == MARGIN_CLASS_RECORD) {
        record.as.class_.bands[0].key = sight().band;
        record.as.class_.recent[0].variant = kConstants;
    } else if (kind == MARGIN_VARIANT_RECORD) {
        MarginVariant &variant = record.as.variant;
        variant.sight = sight();
        variant.evidence[0].shape = shape(false);
        variant.evidence[1].shape = variant.choice.outline.shape = shape(true);
    } else if (kind == MARGIN_CONTROL_RECORD) {
        record.as.control.kind = MARGIN_CONTROL_EXCLUDE;
    }
    return record;
}

template <typename Plain> void append(std::string &file, const Plain &value) {
    file.append(reinterpret_cast<const char *>(&value), sizeof value);
}

// Half of the edits write a small number, which is what passes for a state or an outcome.
void edit(MarginRecord &record, Input &input) {
    constexpr size_t kWords = sizeof record / sizeof(uint32_t);
    const auto place = input.take<uint16_t>();
    const uint32_t word = place % 2 == 0 ? input.take<uint8_t>() % 16 : input.take<uint32_t>();
    std::memcpy(reinterpret_cast<char *>(&record) + place / 2 % kWords * sizeof word, &word,
                sizeof word);
}

std::string file_from(Input input) {
    constexpr int kMostRecords = 6;
    std::string file;
    append(file, margin_file_header(kMajor));
    for (int i = 0; i < kMostRecords && !input.empty(); i++) {
        MarginRecord record = valid_record(MARGIN_ROLE_RECORD + input.take<uint8_t>() % 4);
        std::string texts;
        if (record.kind == MARGIN_VARIANT_RECORD)
            texts = std::string(input.take<uint8_t>(), 'x') + std::string(MARGIN_TEXTS, '\0');
        record.text_bytes = static_cast<uint32_t>(texts.size());
        for (int edits = input.take<uint8_t>() % 32; edits > 0; edits--)
            edit(record, input);
        file.append(reinterpret_cast<const char *>(&record), MARGIN_RECORD_BYTES);
        texts.resize((texts.size() + 7) / 8 * 8);
        file += texts;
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

void check(MarginMemory &memory, const MarginOccasion &occasion) {
    constexpr int kMostSteps = 1000;
    const char *const alias = "orders";
    const MarginCheckInput input{
        MARGIN_DECIDE, settings(), occasion, &memory, sight(), &alias, 1, 0, false, false, 0};
    MarginCheck *core = margin_check_begin(&input);
    double left_ms = kBudgetMs;
    int steps = 0;
    for (MarginStep step{}; (step = margin_check_next(core)).action != MARGIN_DONE;) {
        require(++steps < kMostSteps);
        if (step.action == MARGIN_RUN_TRIAL) {
            require(step.allowance_ms > 0 && step.allowance_ms <= left_ms + 1e-6);
            const double whole_ms = step.candidate == 0 ? 10 : 2;
            const double ms = std::min(whole_ms, step.allowance_ms);
            const MarginTrial trial{ms < whole_ms ? MARGIN_CUT_OFF : MARGIN_FINISHED, ms, ms, 1, 0};
            margin_check_tried(core, &trial);
            left_ms -= ms;
        } else {
            const MarginPlan next = plan(step.action == MARGIN_PLAN_RIVAL);
            margin_check_planned(core, &next, 0.1);
        }
    }
    margin_commit_check(&memory.class_, &memory.variant, kConstants, margin_check_result(core),
                        kNow);
    margin_check_end(core);
}

void execute(MarginMemory memory, MarginOrigin origin, MarginEnding ending) {
    const MarginSettings resolving = settings();
    const MarginExecution execution{
        kConstants, origin, ending, shape(origin != MARGIN_PLANNER), sight().band, 100, 1, 5, 1,
        1,          false,  kNow};
    margin_record_execution(&resolving, &memory.role, &memory.class_,
                            memory.has_variant ? &memory.variant : nullptr, &execution);
    show(memory.variant);
}

void use(MarginMemory memory) {
    const MarginSettings resolving = settings();
    const MarginOccasion occasion{MARGIN_NO_OBSTACLE, kBudgetMs, true, false, kNow};
    const MarginSight seen = sight();
    bool lends = false;
    if (!memory.has_variant)
        margin_variant_init(&memory.variant, &memory.class_, kConstants);

    show(memory.variant);
    margin_worth(memory.class_.last_seen, memory.class_.stake_ms, kNow);
    margin_is_quiet(&resolving, &memory);
    margin_choice_applies(&resolving, &memory.variant);
    margin_choice_holds(&memory.variant, &seen);
    margin_check_is_due(&resolving, &memory, &occasion, &seen);
    margin_stand_in(&memory.class_, &seen, &lends);
    margin_take_log_turn(&memory.class_, 1000, kNow);
    const double bound = margin_role_bound(&resolving, &memory.role);
    require(bound >= resolving.error_bound && bound <= 1);

    for (const MarginOrigin origin : {MARGIN_PLANNER, MARGIN_OWN_CHOICE, MARGIN_LENT_CHOICE})
        for (const MarginEnding ending : {MARGIN_FINISHED, MARGIN_CUT_OFF, MARGIN_FAILED})
            execute(memory, origin, ending);
    for (const auto control : {margin_pin, margin_reject, margin_release}) {
        MarginVariant controlled = memory.variant;
        control(&controlled);
        show(controlled);
    }
    margin_role_learn(&memory.role, 100, 5);
    check(memory, occasion);
    show(memory.variant);
}

void read_texts(const char *texts, size_t bytes) {
    const char *at = texts;
    for (int i = 0; bytes > 0 && i < MARGIN_TEXTS; i++)
        at += std::strlen(at) + 1;
    require(at == texts + bytes);
}

// The records come together as one statement's, so that each meets what the others hold.
void load(std::string_view bytes) {
    const std::vector<char> file(bytes.begin(), bytes.end()); // exact, so that ASan sees overruns
    if (margin_file_fault(file.data(), file.size(), kMajor) != nullptr)
        return;
    MarginMemory memory{};
    memory.variant_key = kConstants;
    memory.has_class = true;
    for (size_t offset = sizeof(MarginFileHeader); offset != file.size();) {
        MarginRecord record{};
        const char *texts = nullptr;
        offset = margin_file_record(file.data(), offset, &record, &texts);
        read_texts(texts, record.text_bytes);
        if (record.kind == MARGIN_ROLE_RECORD) {
            memory.role = record.as.role;
        } else if (record.kind == MARGIN_CLASS_RECORD) {
            memory.class_ = record.as.class_;
        } else if (record.kind == MARGIN_VARIANT_RECORD) {
            memory.variant = record.as.variant;
            memory.has_variant = true;
        }
        use(memory);
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const std::string_view bytes(reinterpret_cast<const char *>(data), size);
    load(bytes);
    load(file_from(Input(bytes)));
    return 0;
}
