// Checks the settings against this machine, and finds where this rank's thread can go.
#pragma once

#include "placement/offload.hpp"
#include "progress/job/roll.hpp"
#include "progress/settings.hpp"

namespace overlap::progress {

struct Site {
  placement::CpuSet own;  // The rank's CPUs.
  placement::Offload offload;
  bool exclusive = false;  // No other rank may use them.
};

// For progress_init. Both throw Error for a bad setting, after printing it.
// Collective over MPI_COMM_WORLD: it fails on all ranks or on none, and one of them prints.
Site survey_together(const Settings& settings);
Site survey_alone(const Settings& settings);

// For MPI_Init, which must not communicate: before and after the cards are exchanged.
placement::RankCpus own_cpus(const Settings& settings);
std::string problem_with(const Settings& settings, const placement::RankCpus& cpus);
std::string encode(const placement::RankCpus& cpus);
// `whole_node` is whether all of the node's ranks are on the roll.
Site survey_roll(const Settings& settings, const placement::RankCpus& own, const Roll& roll,
                 bool whole_node);

}  // namespace overlap::progress
