// Checks the settings against this machine, and finds where this rank's thread can go.
#pragma once

#include "placement/offload.hpp"
#include "progress/base/settings.hpp"
#include "progress/node/registry.hpp"

namespace overlap::progress {

struct ThreadCpus {
  placement::CpuSet own;  // The rank's.
  placement::Offload offload;
};

// For progress_init. Both throw Error for a bad setting, after printing it.
// Collective over MPI_COMM_WORLD: it fails on all ranks or on none, and one of them prints.
ThreadCpus choose_cpus_together(const Settings& settings);
ThreadCpus choose_cpus_alone(const Settings& settings);

// For MPI_Init, which must not communicate: before and after the node's ranks exchange entries.
// `allowed` has only the CPUs that are provably the job's, and those that the user has named.
placement::RankCpus own_cpus(const Settings& settings);
std::string problem_with(const Settings& settings);
std::string encode(const placement::RankCpus& cpus);
// `whole_node` is whether all of the node's ranks are members.
ThreadCpus choose_cpus(const Settings& settings, const placement::RankCpus& own,
                       const NodeRegistry& registry, bool whole_node);

}  // namespace overlap::progress
