// The variables through which a rank's program learns its place.
#pragma once

#include "placement/bind/plan.hpp"
#include "support/launchers.hpp"

namespace overlap::placement {

// An empty optional removes the variable.
using Exports = std::map<std::string, std::optional<std::string>>;

Exports rank_exports(const RankPlan& plan, int local_rank, const Gpus& visible,
                     bool keep_gpus_visible, const support::Environment& inherited);

}  // namespace overlap::placement
