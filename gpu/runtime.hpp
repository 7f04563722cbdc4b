// Finds the back ends, and asks the MPI about them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "gpu/device.hpp"

namespace overlap::gpu {

enum class Vendor { kCuda, kRocm };

// "cuda" or "rocm".
std::string_view name_of(Vendor vendor);

struct Runtime {
  Vendor vendor;
  Backend* backend;  // Lives as long as the process: vendor runtimes do not survive unloading.
  int device_count;  // At least 1.
};

// lib/overlap of the running program's prefix.
std::filesystem::path module_folder();

// Loads the vendor's back end or, given none, the first that has a device. Throws
// std::runtime_error with the cause: no module, no runtime library, no driver or no device.
Runtime load_runtime(std::optional<Vendor> vendor,
                     const std::filesystem::path& folder = module_folder());

// Whether the MPI says that it takes this vendor's device pointers; nothing if it has no way to
// say. Call after MPI_Init.
std::optional<bool> mpi_is_aware_of(Vendor vendor);

// Empty if managed memory can move to this device.
std::optional<std::string> why_no_managed_memory(Vendor vendor, const Device& device);

}  // namespace overlap::gpu
