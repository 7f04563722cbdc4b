#include "gpu/runtime.hpp"

#include <dlfcn.h>

#include <cstdlib>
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

// MPICH's MPIX_GPU_SUPPORT_CUDA and MPIX_GPU_SUPPORT_HIP.
constexpr int kMpichCuda = 0;
constexpr int kMpichHip = 2;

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
  const bool cuda = vendor == Vendor::kCuda;
  // First, since Cray MPICH has no other query, and MPICH 3.4 asserts in MPIX_Query_cuda_support.
  if (void* mpich = dlsym(RTLD_DEFAULT, "MPIX_GPU_query_support")) {
    int supported = 0;
    const int error =
        reinterpret_cast<int (*)(int, int*)>(mpich)(cuda ? kMpichCuda : kMpichHip, &supported);
    return error == 0 ? std::optional{supported != 0} : std::nullopt;
  }
  void* open_mpi =
      dlsym(RTLD_DEFAULT, cuda ? "MPIX_Query_cuda_support" : "MPIX_Query_rocm_support");
  if (open_mpi == nullptr) return std::nullopt;
  return reinterpret_cast<int (*)()>(open_mpi)() != 0;
}

std::optional<std::string> why_no_managed_memory(Vendor vendor, const Device& device) {
  if (!device.has_managed_memory())
    return "this GPU (" + device.model() + ") has no managed memory";
  const char* xnack = std::getenv("HSA_XNACK");
  if (vendor == Vendor::kRocm && (xnack == nullptr || std::string_view{xnack} != "1")) {
    return "on an AMD GPU, managed memory stays in host memory unless page faults are retried; "
           "set HSA_XNACK=1";
  }
  return std::nullopt;
}

}  // namespace overlap::gpu
