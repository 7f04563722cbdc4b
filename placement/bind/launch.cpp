#include "placement/bind/launch.hpp"

#include <fmt/format.h>
#include <numaif.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "placement/bind/text.hpp"

namespace overlap::placement {
namespace {

constexpr int kWordBits = sizeof(unsigned long) * CHAR_BIT;
using NodeMask = std::array<unsigned long, kMaxNumaNodes / kWordBits>;

bool is_on_path(const std::string& program) {
  const char* path = std::getenv("PATH");
  return std::ranges::any_of(split_at(':', path ? path : ""), [&](const std::string& folder) {
    return access((std::filesystem::path{folder} / program).c_str(), X_OK) == 0;
  });
}

std::vector<std::string> profiler_words(Profiler profiler, const std::string& folder,
                                        const std::string& rank) {
  if (profiler == Profiler::kPerf) {
    return {"perf", "record", "-o", folder + "/perf." + rank + ".data", "--"};
  }
  if (profiler == Profiler::kNsys) return {"nsys", "profile", "-o", folder + "/nsys." + rank};
  if (is_on_path("rocprofv3")) {
    return {"rocprofv3", "--sys-trace", "-d", folder, "-o", "rocprof." + rank, "--"};
  }
  return {"rocprof", "--sys-trace", "-o", folder + "/rocprof." + rank + ".csv"};
}

}  // namespace

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

void bind_cpus(const CpuSet& cpus) {
  if (const CpuSet granted = bind_thread(cpus); granted != cpus) {
    throw std::runtime_error{fmt::format("asked for CPUs {}, but the kernel granted {}",
                                         format_cpu_list(cpus), format_cpu_list(granted))};
  }
}

std::optional<std::string> bind_memory(const std::set<int>& numa_nodes) {
  NodeMask mask{};
  for (const int node : numa_nodes) mask.at(node / kWordBits) |= 1UL << (node % kWordBits);
  if (set_mempolicy(MPOL_BIND, mask.data(), kMaxNumaNodes + 1) == 0) return std::nullopt;
  return std::strerror(errno);
}

std::set<int> bound_memory() {
  NodeMask mask{};
  int policy = MPOL_DEFAULT;
  std::set<int> nodes;
  if (get_mempolicy(&policy, mask.data(), kMaxNumaNodes, nullptr, 0) != 0) return nodes;
  for (int node = 0; node < kMaxNumaNodes && policy == MPOL_BIND; ++node) {
    if ((mask[node / kWordBits] >> (node % kWordBits) & 1) != 0) nodes.insert(node);
  }
  return nodes;
}

void export_variables(const Exports& exports) {
  for (const auto& [name, value] : exports) {
    if (value) {
      setenv(name.c_str(), value->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }
}

std::vector<std::string> full_command(const BindOptions& options, const support::LocalRank& local) {
  if (options.profiler == Profiler::kNone) return options.command;
  std::error_code error;
  std::filesystem::create_directories(options.profile_dir, error);
  if (access(options.profile_dir.c_str(), W_OK) != 0 ||
      !std::filesystem::is_directory(options.profile_dir, error)) {
    throw std::invalid_argument{"cannot write profiles in '" + options.profile_dir + "'"};
  }
  const std::string rank = local.world_rank ? fmt::format("rank{}", *local.world_rank)
                                            : fmt::format("{}.{}", host_name(), local.rank);
  std::vector<std::string> words = profiler_words(options.profiler, options.profile_dir, rank);
  words.insert(words.end(), options.command.begin(), options.command.end());
  return words;
}

void become(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  std::fflush(nullptr);
  execvp(words[0], words.data());
  throw std::invalid_argument{fmt::format("cannot run '{}': {}", words[0], std::strerror(errno))};
}

}  // namespace overlap::placement
