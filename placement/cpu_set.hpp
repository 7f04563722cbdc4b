// Sets of CPUs by OS index, their text form, and the calling thread's affinity.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace overlap::placement {

using CpuSet = std::set<int>;

// The most CPUs that Linux can be configured for. It also bounds the memory a list can ask for.
constexpr int kMaxCpus = 8192;

// Reads a list such as "6,7,14-15". Throws std::invalid_argument, naming the bad part.
CpuSet parse_cpu_list(std::string_view text);
// The same in the order written, without repeats.
std::vector<int> parse_cpu_sequence(std::string_view text);
std::string format_cpu_list(const CpuSet& cpus);

bool intersects(const CpuSet& a, const CpuSet& b);

// `thread` is a kernel thread id; 0 is the caller.
CpuSet thread_affinity(pid_t thread = 0);
// Returns the mask that took effect: a cpuset narrows a request silently, and one that is
// refused leaves the old mask.
CpuSet bind_thread(const CpuSet& cpus, pid_t thread = 0);

// The CPUs that this process computes on: the caller's and those of its OpenMP places, since
// OMP_PROC_BIND narrows the main thread to the first place.
CpuSet process_affinity();
// Every CPU that this process could bind to.
CpuSet job_cpuset();

}  // namespace overlap::placement
