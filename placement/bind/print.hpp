// What --plan and --report print.
#pragma once

#include "placement/bind/plan.hpp"
#include "support/launchers.hpp"

namespace overlap::placement {

std::string plan_as_table(const std::vector<RankPlan>& plan);
std::string plan_as_json(const std::vector<RankPlan>& plan);

// One line, read back from the kernel and the environment rather than from the plan.
std::string read_back_report(const support::LocalRank& local, Vendor vendor, bool json);

}  // namespace overlap::placement
