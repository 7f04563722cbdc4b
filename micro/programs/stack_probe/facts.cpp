#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "gpu/collectives.hpp"
#include "micro/programs/stack_probe/checks.hpp"

namespace overlap::stack_probe {
namespace {

// Looks only in what is already loaded, so the answer is about the copy in use.
template <typename Function>
Function* loaded_function(const std::string& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return handle == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(handle, name));
}

std::filesystem::path probe_module_folder() {
  return (std::filesystem::canonical("/proc/self/exe") / "../../../lib/overlap").lexically_normal();
}

void state_runtime_version(gpu::Vendor vendor) {
  const bool cuda = vendor == gpu::Vendor::kCuda;
  auto* query = cuda ? loaded_function<int(int*)>("libcuda.so.1", "cuDriverGetVersion")
                     : loaded_function<int(int*)>(probe_module_folder() / "liboverlap_rocm.so",
                                                  "hipRuntimeGetVersion");
  int code = 0;
  if (query == nullptr || query(&code) != 0) return;
  const int major = cuda ? 1000 : 10'000'000;  // Each vendor's weight for the major version.
  state_fact("gpu_runtime", (cuda ? "CUDA driver " : "ROCm HIP ") + std::to_string(code / major) +
                                '.' + std::to_string(code % major / (major / 100)));
}

void state_gpus(const gpu::Runtime& runtime) {
  const auto device = runtime.backend->open(0);
  state_fact("gpu_vendor", std::string{gpu::name_of(runtime.vendor)});
  state_fact("gpu_count", std::to_string(runtime.device_count));
  state_fact("gpu_model", device->model());
  const auto unmanaged = gpu::why_no_managed_memory(runtime.vendor, *device);
  state_fact("managed_memory", unmanaged ? "no" : "yes");
  if (unmanaged) state_fact("no_managed_memory", *unmanaged);
  state_runtime_version(runtime.vendor);
  const std::optional<bool> aware = gpu::mpi_is_aware_of(runtime.vendor);
  state_fact("gpu_aware", !aware ? "unknown" : *aware ? "yes" : "no");
  try {
    state_fact("collective_library", gpu::CollectiveLibrary{runtime.vendor}.version());
  } catch (const std::runtime_error& error) {
    state_fact("no_collective_library", error.what());
  }
}

}  // namespace

void state_fact(const std::string& name, std::string value) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::replace(value.begin(), value.end(), '\n', ' ');
  if (rank == 0) std::printf("fact %s %s\n", name.c_str(), value.c_str());
  std::fflush(stdout);
}

gpu::Runtime load_gpus() { return gpu::load_runtime(std::nullopt, probe_module_folder()); }

void state_versions() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string version = text.data();
  state_fact("mpi", version.substr(0, version.find_first_of(",\n")));
  if (auto* ucx = loaded_function<const char*()>("libucp.so.0", "ucp_get_version_string")) {
    state_fact("ucx", ucx());
  }
  std::optional<gpu::Runtime> runtime;
  try {
    runtime = load_gpus();
  } catch (const std::runtime_error& error) {
    state_fact("gpu_count", "0");
    state_fact("no_gpu", error.what());
  }
  if (runtime) state_gpus(*runtime);
}

}  // namespace overlap::stack_probe
