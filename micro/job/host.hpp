// What Linux says about this node.
#pragma once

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
// The size of one cache of the last level, if hwloc knows it.
std::optional<std::size_t> last_cache_bytes();

}  // namespace overlap::micro
