#include "placement/bind/visible_gpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "placement/bind/text.hpp"

namespace overlap::placement {
namespace {

// The runtimes stop reading at -1. Slurm writes NoDevFiles for a job with no GPU.
std::vector<std::string> listed_devices(std::string_view list) {
  std::vector<std::string> items = split_at(',', trimmed(list));
  const auto ends_list = [](const std::string& item) {
    return item.empty() || item == "-1" || item == "NoDevFiles";
  };
  items.erase(std::ranges::find_if(items, ends_list), items.end());
  return items;
}

// `position` of `count` is the item's place in its list.
std::optional<Gpu> find_device(const std::vector<Gpu>& devices, const std::string& item,
                               int position, std::size_t count) {
  if (const std::optional<int> index = whole_number(item); index && *index >= 0) {
    if (devices.empty()) return Gpu{*index, std::nullopt, "", item};
    return *index < std::ssize(devices) ? std::optional{devices[*index]} : std::nullopt;
  }
  const bool is_partition = item.starts_with("MIG-");
  if (!is_partition && !item.starts_with("GPU-")) return std::nullopt;
  // A UUID may be cut short, so long as it names one GPU.
  const auto matches = [&](const Gpu& gpu) { return gpu.uuid.starts_with(item); };
  if (const auto found = std::ranges::count_if(devices, matches); found > 0) {
    Gpu gpu = *std::ranges::find_if(devices, matches);
    gpu.name = item;
    return found == 1 ? std::optional{gpu} : std::nullopt;
  }
  const bool uuids_known = !devices.empty() && std::ranges::none_of(devices, [](const Gpu& gpu) {
    return gpu.uuid.empty();
  });
  if (uuids_known && !is_partition) return std::nullopt;
  // Nothing ties this name to a device. A list that covers every GPU is taken to be in order.
  const bool in_order = devices.size() == count && !is_partition;
  return Gpu{position, in_order ? devices[position].numa : std::nullopt, item, item};
}

std::vector<Gpu> narrow_devices(const std::vector<Gpu>& devices, const char* variable,
                                const char* list) {
  const std::vector<std::string> items = listed_devices(list);
  std::vector<Gpu> kept;
  for (int position = 0; const std::string& item : items) {
    const std::optional<Gpu> gpu = find_device(devices, item, position++, items.size());
    if (!gpu) {
      throw std::invalid_argument{
          fmt::format("{} lists '{}', which is not the index or UUID of one of the {} GPU(s) here",
                      variable, item, devices.size())};
    }
    const bool repeated = std::ranges::any_of(kept, [&](const Gpu& other) {
      return other.name == gpu->name ||
             (!gpu->uuid.empty() && other.uuid == gpu->uuid && other.index == gpu->index);
    });
    if (!repeated) kept.push_back(*gpu);
  }
  return kept;
}

}  // namespace

const char* visibility_variable(Vendor vendor) {
  return vendor == Vendor::kAmd ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
}

std::vector<const char*> upper_visibility_variables(Vendor vendor) {
  if (vendor != Vendor::kAmd) return {};
  return {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"};
}

Gpus visible_gpus(Gpus gpus, const support::Environment& environment) {
  if (gpus.vendor == Vendor::kUnknown) {
    if (gpus.devices.empty()) return gpus;
    if (environment("ROCR_VISIBLE_DEVICES") || environment("HIP_VISIBLE_DEVICES")) {
      gpus.vendor = Vendor::kAmd;
    } else if (environment("CUDA_VISIBLE_DEVICES")) {
      gpus.vendor = Vendor::kNvidia;
    }
  }
  const char* variable = visibility_variable(gpus.vendor);
  const char* lower = environment(variable);
  if (lower != nullptr) {
    gpus.devices = narrow_devices(gpus.devices, variable, lower);
    if (gpus.devices.empty()) return gpus;
  }
  for (const char* name : upper_visibility_variables(gpus.vendor)) {
    const char* upper = environment(name);
    if (upper == nullptr) continue;
    // Slurm writes one list into every vendor's variable, meaning it once.
    if (lower == nullptr || std::string_view{lower} != upper) {
      gpus.devices = narrow_devices(gpus.devices, name, upper);
    }
    break;
  }
  return gpus;
}

}  // namespace overlap::placement
