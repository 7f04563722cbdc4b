// What Linux says about this node.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>

namespace overlap::micro {

struct HostState {
  std::optional<std::string> cpu_model;
  std::optional<std::string> governor;
  std::optional<bool> turbo;
};

// `root` stands in for "/".
HostState read_host_state(const std::filesystem::path& root = "/");
// What can still be allocated without swapping, within the limits of the process's cgroups.
std::optional<double> available_memory_bytes(const std::filesystem::path& root = "/");
// What has arrived on an interface of this process's network namespace.
std::optional<double> received_bytes(const std::string& interface,
                                     const std::filesystem::path& root = "/");
// How often a thread of this process has gone to sleep; 0 once it has ended.
long voluntary_switches(pid_t thread);
// The size of one cache of the last level, if hwloc knows it.
std::optional<std::size_t> last_cache_bytes();

}  // namespace overlap::micro
