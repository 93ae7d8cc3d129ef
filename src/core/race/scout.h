// A search and a race in one, in steps so small that they fit into any execution. It asks only
// whether some rival beats a given time, and what it learns is kept so that none is asked twice.
#pragma once

#include "core/race/field.h"

#include <algorithm>
#include <limits>

namespace margin {

// How soon a step is paid for.
enum class Claim {
    kStranger, // out of what the class has earned
    kKnown,    // the same, whatever the class owes
    kTrusted,  // it has rescued lately, so it may take as long as the paused plan has
    kAtOnce
};

// A plan to try before all others, for this long.
struct Favourite {
    MarginRecipe recipe; // empty for the default plan, or for one that the field seeks
    uint32_t shape;
    double allowance_ms;
    Claim claim;
};

struct Errand {
    double target_ms = std::numeric_limits<double>::infinity(); // the time to beat
    double worth_ms = std::numeric_limits<double>::infinity();  // a stranger is given no longer
    double most_cost = std::numeric_limits<double>::infinity();
    double true_cost = 1; // what the default plan's time says that it costs
    double ms_per_cost = 1;
    std::vector<uint32_t> left_out; // shapes
    MarginRelations hot = 0;
    std::vector<Favourite> favourites;
    const MarginSharedSearch *hearsay = nullptr; // what other constants have shown
    bool favourites_only = false;
    bool needs_trail = false; // the plan that the field seeks must be found, whatever it takes
};

// A lower bound on the plan's time with other constants; 0 if there is none.
float heard_ms(const MarginSharedSearch &search, uint32_t shape);

struct Wish {
    MarginStep step;
    double price_ms;
    Claim claim;
};

class Scout {
public:
    // The variant lends its evidence, and gets the recipes that are found barren.
    Scout(Field &field, MarginVariant &variant, Errand errand);

    // Nothing, once every rival is out.
    std::optional<Wish> wish(double planning_ms);
    void planned(int candidate);
    // Returns whether it beat the target.
    bool tried(size_t candidate, const MarginTrial &trial, double allowance_ms);

    Errand &errand() { return errand_; }
    [[nodiscard]] bool has_searched() const { return has_searched_; }
    // The least cost that is over most_cost; 0 if no rival has one.
    [[nodiscard]] double next_cost() const;

private:
    struct Entrant {
        MarginRecipe recipe;
        MarginEvidence remembered; // until it is planned again
        bool is_hot;
    };

    void gather_leads();
    [[nodiscard]] bool is_left_out(uint32_t shape) const;
    [[nodiscard]] const MarginEvidence &evidence(const Entrant &entrant) const;
    [[nodiscard]] bool is_open(const MarginEvidence &evidence, double target_ms) const;
    [[nodiscard]] double strangers_target_ms() const {
        return std::min(errand_.target_ms, errand_.worth_ms);
    }
    [[nodiscard]] double next_allowance(double lower_bound_ms) const;
    [[nodiscard]] double delay(const MarginEvidence &own) const;
    [[nodiscard]] Wish try_shape(const MarginRecipe &recipe, uint32_t shape, double allowance_ms,
                                 double planning_ms) const;
    std::optional<Wish> favourite(double planning_ms);
    std::optional<Wish> most_promising(double planning_ms);
    void note_barren(const MarginRecipe &recipe);

    Field &field_;
    MarginVariant &variant_;
    Errand errand_;
    std::optional<MarginRecipe> trail_;
    std::vector<MarginRecipe> leads_; // recipes of which nothing is known
    std::vector<Entrant> entrants_;
    MarginRecipe asked_{};
    bool is_searching_ = false; // the latest wish was for a stranger
    bool has_searched_ = false;
};

} // namespace margin
