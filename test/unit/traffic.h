// A random statement and its calls, under the default settings. A seed means one thing anywhere.
#pragma once

#include "server.h"

#include <ostream>

namespace margin::test {

enum class Constants { kSame, kRecurring, kFresh };

// The times of each plan for one kind of tenant.
using Times = std::vector<double>;

class Traffic {
public:
    // With several kinds of tenant, recurring constants tell which one calls, and others do not.
    // It has from one to six rivals, each from 30 times faster than the default to 30 times slower.
    Traffic(unsigned seed, Constants constants, size_t kinds = 1);

    // Makes each rival slower than the default.
    void slow_rivals();
    Tally call();

    // Of the last call, on a server without the extension and at its quietest.
    [[nodiscard]] double stock_ms() const { return server.planning_ms + server.plans[0].ms; }

    Random random;
    Server server;
    std::vector<Times> tenants;
    double recurring_constants = 50; // the first of them come back most
    int calls = 0;
    bool had_new_constants = false; // of which no run was remembered

private:
    Constants constants_;
};

// For the messages of tests that fail.
std::ostream &operator<<(std::ostream &out, Constants constants);
std::ostream &operator<<(std::ostream &out, const Traffic &traffic);
std::ostream &operator<<(std::ostream &out, const Tally &tally);

} // namespace margin::test
