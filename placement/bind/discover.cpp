#include "placement/bind/discover.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "placement/bind/gpu_discovery.hpp"
#include "placement/bind/text.hpp"
#include "placement/bitmap.hpp"
#include "placement/topology.hpp"

namespace overlap::placement {
namespace {

// hwloc's plug-ins pull in OpenCL, X11 and libxml2, which would be most of the launch's cost.
class WithoutPlugins {
 public:
  WithoutPlugins() : ours_{std::getenv(kVariable) == nullptr} { setenv(kVariable, "", 0); }
  ~WithoutPlugins() {
    if (ours_) unsetenv(kVariable);
  }
  WithoutPlugins(const WithoutPlugins&) = delete;
  WithoutPlugins& operator=(const WithoutPlugins&) = delete;

 private:
  static constexpr const char* kVariable = "HWLOC_PLUGINS_PATH";
  bool ours_;
};

// hwloc gives no reason for a failure, so the commonest one is looked for here.
[[noreturn]] void refuse_source(const std::string& source) {
  constexpr int kFormatOfOurHwloc = HWLOC_API_VERSION >> 16;
  constexpr std::string_view kMark = "<topology version=";
  const std::string text = file_text(source);
  const std::size_t mark = text.find(kMark);
  const std::string version = mark == text.npos ? "" : text.substr(mark + kMark.size(), 16);
  int format = 0;
  if (!version.empty()) std::from_chars(&version[1], version.data() + version.size(), format);
  if (format <= kFormatOfOurHwloc) {
    throw std::invalid_argument{"--topology: hwloc cannot load '" + source + "'"};
  }
  throw std::invalid_argument{fmt::format(
      "--topology: '{0}' is in hwloc's XML format {1}, which is newer than our hwloc {2} reads. "
      "Convert it with the lstopo that wrote it: lstopo -i {3} --export-xml-flags v{4} "
      "converted.xml",
      source, format, HWLOC_VERSION, shell_quoted(source), kFormatOfOurHwloc)};
}

// The product of the levels' counts, as in "pack:2 [numa] core:8 2(indexes=...)". hwloc would build
// any number of objects, for hours.
double synthetic_cpus(const std::string& description) {
  double cpus = 1;
  std::istringstream levels{description};
  for (std::string level; levels >> level;) {
    level = level.substr(0, level.find_first_of("(["));
    if (level.find('=') != level.npos) continue;
    cpus *= std::max(1.0, std::strtod(level.c_str() + (level.find(':') + 1), nullptr));
  }
  return cpus;
}

void choose_source(hwloc_topology_t topology, const std::string& source) {
  std::error_code ignored;
  if (source.empty()) {
    // The other caches go unused, and are most of the files that a large node would have to read.
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
    // This back end visits every CPU in turn, only to add details to what Linux says.
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  } else if (std::filesystem::is_regular_file(source, ignored)) {
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_set_xml(topology, source.c_str()) != 0) refuse_source(source);
  } else if (synthetic_cpus(source) > kMaxCpus) {
    throw std::invalid_argument{
        fmt::format("--topology: '{}' has more CPUs than the limit of {}", source, kMaxCpus)};
  } else if (hwloc_topology_set_synthetic(topology, source.c_str()) != 0) {
    throw std::invalid_argument{"--topology: '" + source +
                                "' is neither a file nor a synthetic topology such as "
                                "'pack:2 numa:2 core:8 pu:2'"};
  }
}

// The firmware's table, or without one, how far up the tree two nodes meet.
std::map<int, std::map<int, int>> numa_distances(hwloc_topology_t topology) {
  std::map<int, std::map<int, int>> distance;
  const auto next = [&](hwloc_obj_t numa) {
    return hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, numa);
  };
  hwloc_distances_s* table = nullptr;
  unsigned tables = 1;
  hwloc_distances_get_by_type(topology, HWLOC_OBJ_NUMANODE, &tables, &table,
                              HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
  for (hwloc_obj_t from = next(nullptr); from != nullptr; from = next(from)) {
    for (hwloc_obj_t to = next(nullptr); to != nullptr; to = next(to)) {
      hwloc_uint64_t there = 0, back = 0;
      if (table == nullptr || hwloc_distances_obj_pair_values(table, from, to, &there, &back)) {
        for (hwloc_obj_t above = from;
             above->parent && !hwloc_bitmap_isset(above->nodeset, to->os_index);
             above = above->parent) {
          ++there;
        }
      }
      distance[static_cast<int>(from->os_index)][static_cast<int>(to->os_index)] =
          static_cast<int>(there);
    }
  }
  if (table != nullptr) hwloc_distances_release(topology, table);
  return distance;
}

}  // namespace

Node discover_node(const std::string& source, Vendor vendor) {
  std::optional<WithoutPlugins> quick;
  if (source.empty()) quick.emplace();
  const Topology topology;
  // A GPU's NUMA node can lie outside the cpuset, and its distances are still needed.
  hwloc_topology_set_flags(topology.get(), HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  choose_source(topology.get(), source);
  try {
    topology.load();
  } catch (const std::runtime_error&) {
    if (source.empty()) throw;
    refuse_source(source);
  }
  return {
      .machine = describe(topology.get())
                     .restricted_to(to_cpu_set(hwloc_topology_get_allowed_cpuset(topology.get()))),
      .numa_distance = numa_distances(topology.get()),
      .gpus = source.empty() ? gpus_in_sysfs(vendor) : gpus_in_topology(vendor, topology.get())};
}

void override_gpu_numa(Node& node, const std::vector<int>& numa_of_gpu) {
  Gpus stated{node.gpus.vendor, {}};
  const bool same_devices = node.gpus.devices.size() == numa_of_gpu.size();
  for (const int numa : numa_of_gpu) {
    if (!node.numa_distance.contains(numa)) {
      CpuSet known;
      for (const auto& entry : node.numa_distance) known.insert(entry.first);
      throw std::invalid_argument{fmt::format("--gpu-numa names NUMA node {}, but there is only {}",
                                              numa, format_cpu_list(known))};
    }
    stated.add(numa, same_devices ? node.gpus.devices[stated.devices.size()].uuid : "");
  }
  node.gpus = stated;
}

}  // namespace overlap::placement
