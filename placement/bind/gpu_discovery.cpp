#include "placement/bind/gpu_discovery.hpp"

#include <fmt/format.h>
#include <hwloc.h>
#include <unistd.h>

#include <cstdint>
#include <set>

#include "placement/bind/text.hpp"

namespace overlap::placement {
namespace {

namespace fs = std::filesystem;

// A scheduler hides other jobs' GPUs by denying their device files, and the runtimes number only
// the rest. Asking is instant, while opening would wake the GPU.
bool may_use(const fs::path& device) { return access(device.c_str(), R_OK | W_OK) == 0; }

std::optional<int> numa_of_device(const fs::path& device) {
  const int numa = whole_number(trimmed(file_text(device / "numa_node"))).value_or(-1);
  return numa < 0 ? std::nullopt : std::optional{numa};
}

// In PCI order, which is the order of the folders' names.
Gpus nvidia_in_sysfs(const fs::path& root) {
  Gpus gpus{Vendor::kNvidia, {}};
  std::error_code absent;
  const std::set<fs::path> folders{fs::directory_iterator{root / "proc/driver/nvidia/gpus", absent},
                                   fs::directory_iterator{}};
  // The driver makes its device files on first use.
  const bool has_device_files = fs::exists(root / "dev/nvidiactl", absent);
  for (const fs::path& folder : folders) {
    const std::string about = file_text(folder / "information");
    const fs::path device = root / ("dev/nvidia" + field_of(about, "Device Minor:"));
    if (has_device_files && !may_use(device)) continue;
    const std::string uuid = field_of(about, "GPU UUID:");  // Question marks until first use.
    gpus.add(numa_of_device(root / "sys/bus/pci/devices" / folder.filename()),
             uuid.find('?') == uuid.npos ? uuid : "");
  }
  return gpus;
}

// In the order of the compute driver's nodes, which ROCm follows and PCI need not.
Gpus amd_in_sysfs(const fs::path& root) {
  Gpus gpus{Vendor::kAmd, {}};
  const fs::path nodes = root / "sys/class/kfd/kfd/topology/nodes";
  std::error_code absent;
  for (int node = 0; fs::exists(nodes / std::to_string(node), absent); ++node) {
    const std::string about = file_text(nodes / std::to_string(node) / "properties");
    const std::string render = "renderD" + field_of(about, "drm_render_minor ");
    const bool is_gpu = whole_number(field_of(about, "simd_count ")).value_or(0) > 0;
    if (!is_gpu || !may_use(root / "dev/dri" / render)) continue;
    const auto id = whole_number<std::uint64_t>(field_of(about, "unique_id ")).value_or(0);
    gpus.add(numa_of_device(root / "sys/class/drm" / render / "device"),
             id == 0 ? "" : fmt::format("GPU-{:016x}", id));
  }
  return gpus;
}

std::optional<int> numa_of_object(hwloc_topology_t topology, hwloc_obj_t device) {
  hwloc_obj_t near = hwloc_get_non_io_ancestor_obj(topology, device);
  const bool says_nothing = near->parent == nullptr && hwloc_bitmap_weight(near->nodeset) != 1;
  if (says_nothing || hwloc_bitmap_iszero(near->nodeset)) return std::nullopt;
  return hwloc_bitmap_first(near->nodeset);
}

Gpus vendor_in_topology(Vendor vendor, hwloc_topology_t topology) {
  const bool amd = vendor == Vendor::kAmd;
  Gpus gpus{vendor, {}};
  // The management libraries' devices, if hwloc was built with them, carry UUIDs.
  std::map<int, hwloc_obj_t> managed;
  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_osdev(topology, device));) {
    const std::string_view name = device->name ? device->name : "";
    if (!name.starts_with(amd ? "rsmi" : "nvml")) continue;
    if (const auto index = whole_number(name.substr(4))) managed[*index] = device;
  }
  for (const auto& [index, device] : managed) {
    const char* uuid = hwloc_obj_get_info_by_name(device, amd ? "AMDUUID" : "NVIDIAUUID");
    gpus.add(numa_of_object(topology, device), uuid ? (amd ? "GPU-" : "") + std::string{uuid} : "");
  }
  if (!managed.empty()) return gpus;

  constexpr unsigned kAmdId = 0x1002, kNvidiaId = 0x10de, kDisplay = 0x03, kAccelerator = 0x12;
  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_pcidev(topology, device));) {
    const auto& pci = device->attr->pcidev;
    const unsigned kind = pci.class_id >> 8U;
    if (pci.vendor_id == (amd ? kAmdId : kNvidiaId) && (kind == kDisplay || kind == kAccelerator)) {
      gpus.add(numa_of_object(topology, device));
    }
  }
  return gpus;
}

template <typename Find>
Gpus first_vendor_with_gpus(Vendor wanted, Find find) {
  if (wanted != Vendor::kUnknown) return find(wanted);
  for (const Vendor vendor : {Vendor::kNvidia, Vendor::kAmd}) {
    if (Gpus gpus = find(vendor); !gpus.devices.empty()) return gpus;
  }
  return {};
}

}  // namespace

Gpus gpus_in_sysfs(Vendor wanted, const fs::path& root) {
  return first_vendor_with_gpus(wanted, [&](Vendor vendor) {
    return vendor == Vendor::kAmd ? amd_in_sysfs(root) : nvidia_in_sysfs(root);
  });
}

Gpus gpus_in_topology(Vendor wanted, hwloc_topology* topology) {
  return first_vendor_with_gpus(
      wanted, [&](Vendor vendor) { return vendor_in_topology(vendor, topology); });
}

}  // namespace overlap::placement
