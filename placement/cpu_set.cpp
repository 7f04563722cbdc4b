#include "placement/cpu_set.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <stdexcept>

namespace overlap::placement {
namespace {

using KernelMask = std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE>;

// Users type these lists. hwloc's reader would take 3-1 and 1x, and read 010 as 8.
int parse_cpu(std::string_view text, std::string_view item) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  int cpu = -1;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, cpu);
  if (error != std::errc{} || stop != end || cpu < 0 || cpu >= kMaxCpus) {
    throw std::invalid_argument{"'" + std::string{item} +
                                "' is not a CPU number or range from 0 to " +
                                std::to_string(kMaxCpus - 1)};
  }
  return cpu;
}

}  // namespace

CpuSet parse_cpu_list(std::string_view text) {
  const std::vector<int> cpus = parse_cpu_sequence(text);
  return {cpus.begin(), cpus.end()};
}

std::vector<int> parse_cpu_sequence(std::string_view text) {
  std::vector<int> cpus;
  CpuSet seen;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::string_view item = text.substr(begin, text.find(',', begin) - begin);
    const std::size_t dash = item.find('-');
    const int first = parse_cpu(item.substr(0, dash), item);
    const int last = dash == item.npos ? first : parse_cpu(item.substr(dash + 1), item);
    if (last < first) throw std::invalid_argument{"'" + std::string{item} + "' runs backwards"};
    for (int cpu = first; cpu <= last; ++cpu) {
      if (seen.insert(cpu).second) cpus.push_back(cpu);
    }
    begin += item.size() + 1;
  }
  return cpus;
}

std::string format_cpu_list(const CpuSet& cpus) {
  std::string text;
  for (auto next = cpus.begin(); next != cpus.end();) {
    const int first = *next;
    int last = first;
    while (++next != cpus.end() && *next == last + 1) ++last;
    if (!text.empty()) text += ',';
    text += std::to_string(first);
    if (last > first) text.append("-").append(std::to_string(last));
  }
  return text;
}

bool intersects(const CpuSet& a, const CpuSet& b) {
  return std::any_of(a.begin(), a.end(), [&](int cpu) { return b.contains(cpu); });
}

CpuSet thread_affinity(pid_t thread) {
  KernelMask mask{};
  if (sched_getaffinity(thread, sizeof mask, mask.data()) != 0) {
    throw std::runtime_error{"sched_getaffinity cannot read a thread's CPUs"};
  }
  CpuSet cpus;
  for (int cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.insert(cpu);
  }
  return cpus;
}

CpuSet bind_thread(const CpuSet& cpus, pid_t thread) {
  KernelMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  sched_setaffinity(thread, sizeof mask, mask.data());
  return thread_affinity(thread);
}

CpuSet process_affinity() {
  CpuSet cpus = thread_affinity();
  // Looked up, not linked: a program without OpenMP should not be given a runtime.
  const auto places = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_num_places"));
  const auto size = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "omp_get_place_num_procs"));
  const auto members =
      reinterpret_cast<void (*)(int, int*)>(dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids"));
  if (places == nullptr || size == nullptr || members == nullptr) return cpus;
  for (int place = 0; place < places(); ++place) {
    std::vector<int> ids(size(place));
    members(place, ids.data());
    cpus.insert(ids.begin(), ids.end());
  }
  return cpus;
}

CpuSet job_cpuset() {
  // The caller asks for everything for a moment, and the kernel cuts that down to the cpuset.
  const CpuSet own = thread_affinity();
  KernelMask all;
  std::memset(all.data(), 0xff, sizeof all);
  sched_setaffinity(0, sizeof all, all.data());
  CpuSet widest = thread_affinity();
  bind_thread(own);
  return widest;
}

}  // namespace overlap::placement
