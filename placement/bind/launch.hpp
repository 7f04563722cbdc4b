// Carries a rank's plan out on this process, and becomes the program.
#pragma once

#include "placement/bind/exports.hpp"
#include "placement/bind/options.hpp"

namespace overlap::placement {

std::string host_name();

// Throws std::runtime_error unless the kernel grants exactly these CPUs.
void bind_cpus(const CpuSet& cpus);
// Returns the reason if the kernel refuses.
std::optional<std::string> bind_memory(const std::set<int>& numa_nodes);
// The NUMA nodes that this process's memory is bound to; none if it is not.
std::set<int> bound_memory();
void export_variables(const Exports& exports);

// The user's command, behind the profiler if there is one. Makes the profiles' folder.
std::vector<std::string> full_command(const BindOptions& options, const support::LocalRank& local);
[[noreturn]] void become(std::vector<std::string> command);

}  // namespace overlap::placement
