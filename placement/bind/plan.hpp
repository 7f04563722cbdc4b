// The planner: a pure function, so every rank of a node reaches the same plan on its own.
#pragma once

#include <stdexcept>

#include "placement/bind/layout.hpp"
#include "placement/bind/node.hpp"
#include "placement/bind/request.hpp"

namespace overlap::placement {

struct RankPlan : RankCpus {
  std::optional<Gpu> gpu;

  [[nodiscard]] bool far_from_gpu() const { return gpu && gpu->numa && *gpu->numa != numa; }
};

struct Refusal : std::runtime_error {
  Refusal(const std::string& message, int most) : std::runtime_error{message}, most_ranks{most} {}
  int most_ranks;
};

// One entry for each local rank. Throws Refusal if they do not fit, and std::invalid_argument
// if the request names GPUs that are not there.
std::vector<RankPlan> plan_node(const Node& node, const Request& request);

}  // namespace overlap::placement
