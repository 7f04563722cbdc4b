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

}  // namespace overlap::micro
