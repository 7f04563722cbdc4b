#include "micro/job/host.hpp"

#include <algorithm>
#include <fstream>

#include "placement/topology.hpp"

namespace overlap::micro {
namespace {

namespace fs = std::filesystem;

template <class T>
std::optional<T> first_word(const fs::path& file) {
  T value{};
  if (std::ifstream{file} >> value) return value;
  return std::nullopt;
}

// From a file of "name: value" lines.
std::optional<std::string> field_of(const fs::path& file, const std::string& name) {
  std::ifstream lines{file};
  for (std::string line; std::getline(lines >> std::ws, line);) {
    const std::size_t value = line.find_first_not_of(": \t", line.find(':'));
    if (line.starts_with(name) && value != line.npos) return line.substr(value);
  }
  return std::nullopt;
}

}  // namespace

HostState read_host_state(const fs::path& root) {
  const fs::path cpu = root / "sys/devices/system/cpu";
  HostState state{field_of(root / "proc/cpuinfo", "model name"),
                  first_word<std::string>(cpu / "cpu0/cpufreq/scaling_governor"),
                  first_word<bool>(cpu / "cpufreq/boost")};
  if (const auto off = first_word<bool>(cpu / "intel_pstate/no_turbo")) state.turbo = !*off;
  return state;
}

std::optional<double> available_memory_bytes(const fs::path& root) {
  const auto kibibytes = field_of(root / "proc/meminfo", "MemAvailable");
  if (!kibibytes) return std::nullopt;
  double bytes = 1024 * std::stod(*kibibytes);

  std::ifstream cgroups{root / "proc/self/cgroup"};
  for (std::string line; std::getline(cgroups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == line.npos) continue;
    const fs::path mount = root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    const char* limit_file = unified ? "memory.max" : "memory.limit_in_bytes";
    for (fs::path group = line.substr(line.find(":/") + 2);; group = group.parent_path()) {
      bytes = std::min(bytes, first_word<double>(mount / group / limit_file).value_or(bytes));
      if (!group.has_relative_path()) break;
    }
  }
  return bytes;
}

std::optional<double> received_bytes(const std::string& interface, const fs::path& root) {
  const auto counters = field_of(root / "proc/self/net/dev", interface + ":");
  return counters ? std::optional{std::stod(*counters)} : std::nullopt;
}

long voluntary_switches(pid_t thread) {
  const fs::path status = fs::path{"/proc/self/task"} / std::to_string(thread) / "status";
  return std::stol(field_of(status, "voluntary_ctxt_switches").value_or("0"));
}

std::optional<std::size_t> last_cache_bytes() {
  const placement::Topology topology;
  topology.load();
  std::optional<std::size_t> bytes;
  for (hwloc_obj_t part = hwloc_get_obj_by_type(topology.get(), HWLOC_OBJ_PU, 0); part != nullptr;
       part = part->parent) {
    if (hwloc_obj_type_is_dcache(part->type) != 0 && part->attr->cache.size > 0)
      bytes = part->attr->cache.size;
  }
  return bytes;
}

}  // namespace overlap::micro
