#pragma once

#include "cli/sql/read_only_transaction.h"
#include "cli/sql/server_facts.h"

#include <set>
#include <utility>

namespace margin::cli {

struct Query;

// A role's OID and a query id.
using ClassKey = std::pair<long long, long long>;

// The pg_margin extension in the connected database, and the calls that commands share.
class Extension {
public:
    // Finds it, loads its library if need be, and checks that the versions agree.
    explicit Extension(Connection &connection);

    // The quoted, qualified name of one of its objects.
    [[nodiscard]] std::string qualified(const std::string &object) const;

    [[nodiscard]] const ServerFacts &server() const { return server_; }
    Activity activity();
    std::vector<Bucket> buckets();
    std::set<ClassKey> known_classes();
    void forget_role(const std::string &name);

    // Runs the planner's plan, which comes first, and its rivals, each up to the cutoff.
    std::vector<Candidate> measure(const Query &query, double cutoff);

private:
    Connection &connection_;
    ServerFacts server_;
};

} // namespace margin::cli
