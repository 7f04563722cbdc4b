// Checks the settings against this machine, and finds where this rank's thread can go.
#pragma once

#include "placement/offload.hpp"
#include "progress/settings.hpp"

namespace overlap::progress {

struct Site {
  placement::CpuSet own;  // The rank's CPUs.
  placement::Offload offload;
};

// Both throw Error for a bad setting, after printing it.
// Collective over MPI_COMM_WORLD: it fails on all ranks or on none, and one of them prints.
Site survey_together(const Settings& settings);
Site survey_alone(const Settings& settings);

}  // namespace overlap::progress
