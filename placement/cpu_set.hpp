// Sets of CPUs by OS index, their text form, and the calling thread's affinity.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace overlap::placement {

using CpuSet = std::set<int>;

// Reads a list such as "6,7,14-15". Throws std::invalid_argument, naming the bad part.
CpuSet parse_cpu_list(std::string_view text);
std::string format_cpu_list(const CpuSet& cpus);

bool intersects(const CpuSet& a, const CpuSet& b);

CpuSet thread_affinity();
// Returns the mask that took effect: a cpuset narrows a request silently, and one that is
// refused leaves the old mask.
CpuSet bind_thread(const CpuSet& cpus);

}  // namespace overlap::placement
