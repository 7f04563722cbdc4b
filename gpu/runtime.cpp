#include "gpu/runtime.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace overlap::gpu {
namespace {

Runtime load_module(Vendor vendor, const std::filesystem::path& folder) {
  const auto path = folder / ("liboverlap_" + std::string{name_of(vendor)} + ".so");
  if (!std::filesystem::exists(path)) {
    throw std::runtime_error{"this build lacks the back end " + path.filename().string() +
                             " (configure with -DOVERLAP_" +
                             (vendor == Vendor::kCuda ? "CUDA" : "HIP") + "=ON)"};
  }
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw std::runtime_error{dlerror()};
  auto* entry = reinterpret_cast<BackendEntry*>(dlsym(module, kBackendEntryName));
  Backend* backend = entry == nullptr ? nullptr : entry(OVERLAP_VERSION);
  if (backend == nullptr) {
    throw std::runtime_error{path.string() + " is not a back end of Overlap " OVERLAP_VERSION};
  }
  return {vendor, backend, backend->device_count()};
}

std::optional<bool> ask_mpi(const char* query) {
  auto* function = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, query));
  if (function == nullptr) return std::nullopt;
  return function() != 0;
}

}  // namespace

std::string_view name_of(Vendor vendor) { return vendor == Vendor::kCuda ? "cuda" : "rocm"; }

std::filesystem::path module_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
         "lib/overlap";
}

Runtime load_runtime(std::optional<Vendor> vendor, const std::filesystem::path& folder) {
  std::string causes;
  for (const Vendor candidate : {Vendor::kCuda, Vendor::kRocm}) {
    if (vendor && vendor != candidate) continue;
    try {
      return load_module(candidate, folder);
    } catch (const std::runtime_error& error) {
      causes.append(causes.empty() ? "no " : "; no ").append(name_of(candidate));
      causes.append(" device: ").append(error.what());
    }
  }
  throw std::runtime_error{causes};
}

std::optional<bool> mpi_is_aware_of(Vendor vendor) {
  if (vendor == Vendor::kCuda) return ask_mpi("MPIX_Query_cuda_support");
  const auto open_mpi = ask_mpi("MPIX_Query_rocm_support");
  return open_mpi ? open_mpi : ask_mpi("MPIX_Query_hip_support");
}

}  // namespace overlap::gpu
