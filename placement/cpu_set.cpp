#include "placement/cpu_set.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>

namespace overlap::placement {
namespace {

// The most CPUs that Linux can be configured for. It also bounds the memory a list can ask for.
constexpr int kMaxCpus = 8192;
using KernelMask = std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE>;

int parse_cpu(std::string_view text, std::string_view item) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  int cpu = -1;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, cpu);
  if (error != std::errc{} || stop != end || cpu < 0 || cpu >= kMaxCpus) {
    throw std::invalid_argument{"'" + std::string{item} + "' is not a CPU number or range"};
  }
  return cpu;
}

}  // namespace

CpuSet parse_cpu_list(std::string_view text) {
  CpuSet cpus;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::string_view item = text.substr(begin, text.find(',', begin) - begin);
    const std::size_t dash = item.find('-');
    const int first = parse_cpu(item.substr(0, dash), item);
    const int last = dash == item.npos ? first : parse_cpu(item.substr(dash + 1), item);
    if (last < first) throw std::invalid_argument{"'" + std::string{item} + "' runs backwards"};
    for (int cpu = first; cpu <= last; ++cpu) cpus.insert(cpu);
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

CpuSet thread_affinity() {
  KernelMask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) {
    throw std::runtime_error{"sched_getaffinity cannot read this thread's CPUs"};
  }
  CpuSet cpus;
  for (int cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.insert(cpu);
  }
  return cpus;
}

CpuSet bind_thread(const CpuSet& cpus) {
  KernelMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  sched_setaffinity(0, sizeof mask, mask.data());
  return thread_affinity();
}

}  // namespace overlap::placement
